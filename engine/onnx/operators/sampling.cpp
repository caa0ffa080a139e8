// Operators that read a picture at computed places.
#include "engine/onnx/operators/operands.h"
#include "engine/onnx/operators/operators.h"
#include "engine/onnx/operators/windows.h"
#include "engine/ops/conv.h"
#include "engine/ops/grid_sample.h"
#include "engine/ops/region_pool.h"

namespace onnxinfer::importer {
namespace {

using ops::GridSample;
using ops::RegionPool;

Outputs gridSample(NodeContext &node)
{
    GraphBuilder &graph = node.graph;
    const Expression x(graph, toChannelsLast(graph, node.input()));
    const Expression grid = node.operand(1);
    require(grid.rank() == x.rank() && grid.shape()[0] == x.shape()[0] &&
                grid.shape().back() == x.rank() - 2,
            "its input {} needs a grid of {} axes, [{},...,{}], but gets {}",
            toString(node.operand().shape()), x.rank(), x.shape()[0], x.rank() - 2,
            toString(grid.shape()));
    const GridSample op{
        node.choice<GridSample::Filter>("mode", {{"linear", GridSample::Filter::Linear},
                                                 {"bilinear", GridSample::Filter::Linear},
                                                 {"nearest", GridSample::Filter::Nearest},
                                                 {"cubic", GridSample::Filter::Cubic},
                                                 {"bicubic", GridSample::Filter::Cubic}}),
        node.choice<GridSample::Padding>("padding_mode",
                                         {{"zeros", GridSample::Padding::Zeros},
                                          {"border", GridSample::Padding::Border},
                                          {"reflection", GridSample::Padding::Reflection}}),
        node.flag("align_corners") ? GridSample::Coordinates::Centres
                                   : GridSample::Coordinates::Edges};
    const DataType real = interpolatedAs(x.element());
    const NodeId y = graph.add(op, {x.cast(real).id(), grid.cast(real).id()});
    return toChannelsFirst(graph, graph.cast(y, x.element()));
}

Outputs affineGrid(NodeContext &node)
{
    const Shape size = node.requiredList("size", 1);
    require(size.size() == 4 || size.size() == 5, "its size must have 4 or 5 numbers, not {}",
            size.size());
    const int axes = static_cast<int>(size.size()) - 2;
    Shape perPicture(axes + 2, 1);
    perPicture.front() = size[0];
    perPicture.back() = axes;
    // In float64, because a grid's middle is the small difference of large terms.
    const Expression theta =
        operandOfShape(node, 0, "theta", {size[0], axes, axes + 1}).cast(DataType::Float64);

    Expression grid = theta.slice(2, axes, 1).reshape(perPicture);
    for (int axis = 0; axis < axes; ++axis) {
        const auto length = static_cast<double>(size[axis + 2]);
        const Expression index = countTo(node.graph, size[axis + 2], DataType::Float64);
        const Expression places = node.flag("align_corners")
                                      ? index * (2 / std::max(length - 1, 1.0)) + -1
                                      : (index + 0.5) * (2 / std::max(length, 1.0)) + -1;
        grid = grid + theta.slice(2, axes - 1 - axis, 1).reshape(perPicture) *
                          laidAlong(places, axis + 1, axes + 2);
    }
    return grid.cast(node.operand().element());
}

NodeId pooledRegions(const NodeContext &node, const RegionPool &op, Expression boxes,
                     Expression pictures)
{
    const NodeId x = toChannelsLast(node.graph, operandOfRank(node, 0, "input", 4).id());
    return toChannelsFirst(
        node.graph, node.graph.add(op, {x, boxes.id(), pictures.cast(DataType::Int64).id()}));
}

Outputs roiAlign(NodeContext &node)
{
    const int64_t count = operandOfRank(node, 1, "rois", 2).shape()[0];
    // Before opset 16 there was no shift, though some exporters wrote the attribute already.
    const bool shifted = node.choice<bool>(
        "coordinate_transformation_mode",
        {{"", node.opset >= 16}, {"half_pixel", true}, {"output_half_pixel", false}});
    const RegionPool op{
        .kind = node.choice<RegionPool::Kind>(
            "mode", {{"avg", RegionPool::Kind::Average}, {"max", RegionPool::Kind::LargestTerm}}),
        .rows = node.integer("output_height", 1),
        .columns = node.integer("output_width", 1),
        .samples = node.integer("sampling_ratio", 0),
        .leastSize = shifted ? std::nullopt : std::optional(1.0f),
    };
    const Expression boxes =
        operandOfShape(node, 1, "rois", {count, 4}) * node.real("spatial_scale", 1);
    return pooledRegions(node, op, boxes + (shifted ? -0.5 : 0),
                         operandOfShape(node, 2, "batch_indices", {count}));
}

Outputs maxRoiPool(NodeContext &node)
{
    const int64_t count = operandOfRank(node, 1, "rois", 2).shape()[0];
    const Expression rois = operandOfShape(node, 1, "rois", {count, 5});
    const auto bins = node.required<Shape>("pooled_shape");
    require(bins.size() == 2, "its pooled_shape {} is not a height and a width", toString(bins));
    return pooledRegions(node, {RegionPool::Kind::Max, bins[0], bins[1]},
                         rois.slice(1, 1, 4) * node.real("spatial_scale", 1),
                         rois.slice(1, 0, 1).reshape({count}));
}

/// Samples what lies under each tap of each window, and convolves that as [N, windows, taps, C].
Outputs deformConv(NodeContext &node)
{
    GraphBuilder &graph = node.graph;
    const Expression x(graph, toChannelsLast(graph, node.input()));
    const Shape input = x.shape();
    const auto [conv, weights, bias] = readConvolution(node, x, 3);
    const Shape output =
        conv.infer(std::array{graph[x.id()].type, graph[weights.id()].type, graph[bias.id()].type})
            .shape;
    const int axes = x.rank() - 2;
    const int64_t batch = input[0];
    const int64_t channels = input.back();
    const int64_t groups = node.integer("offset_group", 1);
    require(groups > 0 && groups <= channels && channels % groups == 0,
            "its {} channels cannot form {} offset groups", channels, groups);
    const Shape spatial(output.begin() + 1, output.end() - 1);
    const int64_t windows = elementCount(spatial);
    const int64_t taps = elementCount(ops::kernelShape(conv.window));
    // [N, groups x taps x width, spatial...] as [N x groups, windows, taps, width].
    const auto perTap = [&](size_t index, std::string_view role, int64_t width) {
        Shape shape{batch, elementCount(Shape{groups, taps, width})};
        shape.insert(shape.end(), spatial.begin(), spatial.end());
        return operandOfShape(node, index, role, shape)
            .reshape({batch * groups, taps, width, windows})
            .transpose({0, 3, 1, 2});
    };

    const Expression offsets = perTap(2, "offset", axes);
    std::vector<Expression> places;
    for (int axis = axes - 1; axis >= 0; --axis) {
        const Expression regular = tapPositions(graph, conv.window, spatial, axis) +
                                   -static_cast<double>(conv.window[axis].padBefore);
        places.push_back(offsets.slice(3, axis, 1) +
                         regular.reshape({1, windows, taps, 1}).cast(x.element()));
    }
    Shape grouped = input;
    grouped.front() = batch * groups;
    grouped.back() = channels / groups;
    const Expression pictures =
        x.reshape({batch, elementCount(std::span(input).subspan(1, axes)), groups, grouped.back()})
            .transpose({0, 2, 1, 3})
            .reshape(grouped);
    Expression samples(graph, graph.add(GridSample{.coordinates = GridSample::Coordinates::Pixels},
                                        {pictures.id(), joinedAlong(graph, 3, places).id()}));
    if (node.hasInput(4))
        samples = samples * perTap(4, "mask", 1);
    samples = samples.reshape({batch, groups, windows, taps, grouped.back()})
                  .transpose({0, 2, 3, 1, 4})
                  .reshape({batch, windows, taps, channels});

    const Convolution overTaps{{{{}, {.size = taps}}, conv.groups},
                               weights.reshape({output.back(), 1, taps, weights.shape().back()}),
                               bias};
    return toChannelsFirst(graph, convolved(graph, overTaps, samples).reshape(output).id());
}

} // namespace

OperatorTable samplingOperators()
{
    return {
        {"AffineGrid", affineGrid},
        {"DeformConv", deformConv},
        {"GridSample", gridSample},
        {"MaxRoiPool", maxRoiPool},
        {"RoiAlign", roiAlign,
         "Mode max takes the largest weighted pixel of a sample, as ONNX Runtime does"},
    };
}

} // namespace onnxinfer::importer
