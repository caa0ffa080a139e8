// Operators that give the same elements another shape or order, or repeat them.
#include "engine/onnx/operators/indices.h"
#include "engine/onnx/operators/operators.h"

namespace onnxinfer::importer {
namespace {

Outputs reshape(NodeContext &node)
{
    const TensorType input = node.graph[node.input()].type;
    const Shape asked = node.requiredList("shape", 1);
    Shape shape = asked;
    for (size_t axis = 0; axis < shape.size() && axis < input.shape.size(); ++axis) {
        if (shape[axis] == 0 && !node.flag("allowzero"))
            shape[axis] = input.shape[axis];
    }
    if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
        *open = 1;
        const int64_t others = elementCount(shape);
        if (others == 0 || input.count() % others != 0)
            fail("{} has {} elements, which do not divide into {}", toString(input.shape),
                 input.count(), toString(asked));
        *open = input.count() / others;
    }
    return node.operand().reshape(shape);
}

Outputs flatten(NodeContext &node)
{
    const Shape shape = node.graph.shape(node.input());
    const int rank = node.graph.rank(node.input());
    const int64_t named = node.integer("axis", 1);
    const int axis = named == rank ? rank : normaliseAxis(named, rank);
    return node.operand().reshape(
        {elementCount(std::span(shape).first(axis)), elementCount(std::span(shape).subspan(axis))});
}

Outputs squeeze(NodeContext &node)
{
    const Shape input = node.graph.shape(node.input());
    const int rank = node.graph.rank(node.input());
    const Axes axes = normaliseAxes(node.findList("axes", 1).value_or(Shape{}), rank);
    Shape shape;
    for (int axis = 0; axis < rank; ++axis) {
        if (axes.empty() ? input[axis] != 1 : std::ranges::count(axes, axis) == 0)
            shape.push_back(input[axis]);
        else if (input[axis] != 1)
            fail("it cannot remove axis {} of {}, whose length is not 1", axis, toString(input));
    }
    return node.operand().reshape(shape);
}

Outputs unsqueeze(NodeContext &node)
{
    Shape shape = node.graph.shape(node.input());
    const Shape named = node.requiredList("axes", 1);
    require(named.size() <= kMaxRank, "it adds {} axes, and the limit is {}", named.size(),
            kMaxRank);
    Axes axes = normaliseAxes(named, static_cast<int>(shape.size() + named.size()));
    std::ranges::sort(axes);
    for (const int axis : axes)
        shape.insert(shape.begin() + axis, 1);
    return node.operand().reshape(shape);
}

Outputs transpose(NodeContext &node)
{
    const int rank = node.graph.rank(node.input());
    Axes permutation = identityPermutation(rank);
    std::ranges::reverse(permutation);
    if (const auto named = node.find<Shape>("perm"))
        permutation = normaliseAxes(*named, rank);
    return node.graph.transpose(node.input(), permutation);
}

Outputs expand(NodeContext &node)
{
    return node.graph.broadcast(node.input(), node.knownInput(1).toVector<int64_t>());
}

Shape tileRepeats(const NodeContext &node)
{
    if (node.opset >= 6 || !node.hasInput(2))
        return node.knownInput(1).toVector<int64_t>();
    Shape repeats(node.operand().rank(), 1);
    const int axis = normaliseAxis(knownInteger(node, 2, "axis"), node.operand().rank());
    repeats[axis] = knownInteger(node, 1, "number of tiles");
    return repeats;
}

Outputs tile(NodeContext &node)
{
    GraphBuilder &graph = node.graph;
    NodeId x = node.input();
    const Shape repeats = tileRepeats(node);
    require(std::ssize(repeats) == graph.rank(x), "it has {} repeat counts for {} axes",
            repeats.size(), graph.rank(x));
    for (int axis = 0; axis < graph.rank(x); ++axis) {
        Shape shape = graph.shape(x);
        const auto [outer, length, inner] = splitAt(shape, axis);
        x = graph.broadcast(graph.reshape(x, {outer, 1, length, inner}), {repeats[axis], 1, 1});
        shape[axis] *= repeats[axis];
        x = graph.reshape(x, shape);
    }
    return x;
}

struct Blocks {
    int64_t batch, channels, height, width;
    int64_t side;
};

Blocks blocksOf(const NodeContext &node)
{
    const Shape shape = node.graph.shape(node.input());
    const auto side = node.required<int64_t>("blocksize");
    require(shape.size() == 4, "it needs an [N,C,H,W] input, but gets {}", toString(shape));
    require(side >= 1 && side <= 1 << 16, "its block size is {}", side);
    return {shape[0], shape[1], shape[2], shape[3], side};
}

Outputs depthToSpace(NodeContext &node)
{
    GraphBuilder &graph = node.graph;
    const auto [n, channels, h, w, side] = blocksOf(node);
    const int64_t c = channels / (side * side);
    const NodeId moved =
        node.choice<bool>("mode", {{"DCR", true}, {"CRD", false}})
            ? graph.transpose(graph.reshape(node.input(), {n, side, side, c, h, w}),
                              {0, 3, 4, 1, 5, 2})
            : graph.transpose(graph.reshape(node.input(), {n, c, side, side, h, w}),
                              {0, 1, 4, 2, 5, 3});
    return graph.reshape(moved, {n, c, h * side, w * side});
}

Outputs spaceToDepth(NodeContext &node)
{
    GraphBuilder &graph = node.graph;
    const auto [n, c, h, w, side] = blocksOf(node);
    const NodeId blocks = graph.reshape(node.input(), {n, c, h / side, side, w / side, side});
    const auto order =
        node.choice<Axes>("mode", {{"DCR", {0, 3, 5, 1, 2, 4}}, {"CRD", {0, 1, 3, 5, 2, 4}}});
    return graph.reshape(graph.transpose(blocks, order), {n, c * side * side, h / side, w / side});
}

} // namespace

OperatorTable shapeOperators()
{
    return {
        {"DepthToSpace", depthToSpace},
        {"Expand", expand},
        {"Flatten", flatten},
        {"Reshape", reshape},
        {"SpaceToDepth", spaceToDepth},
        {"Squeeze", squeeze},
        {"Tile", tile},
        {"Transpose", transpose},
        {"Unsqueeze", unsqueeze},
    };
}

} // namespace onnxinfer::importer
