#include "accelerators/npu/onnx/operators.h"

#include "accelerators/npu/onnx/fitting.h"
#include "accelerators/npu/onnx/unfit.h"
#include "engine/onnx/tensor_proto.h"
#include "engine/ops/binary.h"
#include "engine/ops/conv.h"
#include "engine/ops/grid_sample.h"
#include "engine/ops/layer_norm.h"
#include "engine/ops/matmul.h"
#include "engine/ops/movement.h"
#include "engine/ops/pool.h"
#include "engine/ops/reduce.h"
#include "engine/ops/resize.h"
#include "engine/ops/selection.h"

#include <bit>
#include <numbers>

namespace onnxinfer::npu {
namespace {

/// Before it, Clip and Pad have their numbers as attributes, and Resize has only its scales.
constexpr int kOpsetOfOperands = 11;

bool isSmallSquare(const ops::Window &window)
{
    return window.front().size == window.back().size && window.front().size <= kSmallPool &&
           window.front().stride == window.back().stride && window.front().stride <= 2;
}

Attributes windowAttributes(const ops::Window &window, bool withDilations)
{
    Shape strides;
    Shape dilations;
    Shape pads(2 * window.size());
    for (size_t i = 0; i < window.size(); ++i) {
        strides.push_back(window[i].stride);
        dilations.push_back(window[i].dilation);
        pads[i] = window[i].padBefore;
        pads[window.size() + i] = window[i].padAfter;
    }
    Attributes attributes{
        {"kernel_shape", kernelShape(window)}, {"strides", strides}, {"pads", pads}};
    if (withDilations)
        attributes["dilations"] = dilations;
    return attributes;
}

/// One node. Each write() is for one operator.
struct NodeWriter {
    Emitter &onnx;
    const Graph &graph;
    const Node &node;
    const std::function<Name(size_t)> &input;

    const TensorType &inputType(size_t number) const { return graph[node.inputs[number]].type; }
    std::vector<Name> allInputs() const
    {
        std::vector<Name> names(node.inputs.size());
        for (size_t i = 0; i < names.size(); ++i)
            names[i] = input(i);
        return names;
    }
    void requireFloats(size_t number = 0) const
    {
        requireFit(inputType(number).element == DataType::Float32, "it computes on integers");
    }

    Name write(const ops::Unary &op) const
    {
        using enum ops::Unary::Kind;
        requireFloats();
        const Name x = input(0);
        const Attributes line{{"alpha", op.alpha}, {"beta", op.beta}};
        const auto with = [&](const char *type, const Name &value, float number) {
            return onnx.withNumber(type, value, number);
        };
        const auto hardSigmoid = [&] {
            return onnx.profile().takes("HardSigmoid")
                       ? onnx.node("HardSigmoid", {x}, line)
                       : writeClip(onnx, with("Add", with("Mul", x, op.alpha), op.beta), 0, 1);
        };
        switch (op.kind) {
        case Clamp: return writeClip(onnx, x, op.alpha, op.beta);
        case Elu:
        case LeakyRelu: return onnx.node(op.name(), {x}, {{"alpha", op.alpha}});
        case Expm1: return with("Add", onnx.node("Exp", {x}), -1);
        case Gelu: {
            // The form with tanh is within 0.0005, which is less than float16 rounds away.
            const auto cubic = [&] {
                return onnx.node("Mul",
                                 {x, with("Add", with("Mul", onnx.node("Mul", {x, x}), 0.0356774f),
                                          0.7978846f)});
            };
            const Name erf =
                onnx.profile().takes("Erf") || onnx.profile().finds("Gelu")
                    ? onnx.uncheckedNode("Erf", {with("Div", x, std::numbers::sqrt2_v<float>)})
                    : onnx.node("Tanh", {cubic()});
            return with("Mul", onnx.node("Mul", {x, with("Add", erf, 1)}), 0.5f);
        }
        case HardSigmoid: return hardSigmoid();
        // In this order: QNN 2.7 fuses the other wrongly.
        case HardSwish: return onnx.node("Mul", {hardSigmoid(), x});
        case Log1p: return onnx.node("Log", {with("Add", x, 1)});
        case Quantise:
            return writeClip(onnx, onnx.node("Round", {with("Div", x, op.gamma)}), op.alpha,
                             op.beta);
        case Silu: return onnx.node("Mul", {x, onnx.node("Sigmoid", {x})});
        default: return onnx.node(op.name(), {x});
        }
    }

    Name write(const ops::Binary &op) const
    {
        requireFloats();
        requireFit(op.kind != ops::Binary::Kind::PRelu || inputType(0) == node.type,
                   "its slopes have more elements than its input");
        requireFit(op.kind != ops::Binary::Kind::PRelu || !onnx.profile().needsConstantSlopes ||
                       graph[node.inputs[1]].constant(),
                   "its slopes are not constant");
        return onnx.node(op.name(), allInputs());
    }

    Name write(const ops::Select & /*op*/) const
    {
        requireFloats(1);
        return onnx.node("Where", allInputs());
    }

    Name write(const ops::Cast &op) const
    {
        return onnx.node("Cast", allInputs(), {{"to", int64_t{importer::onnxCodeOf(op.to)}}});
    }

    Name write(const ops::Reshape &op) const
    {
        return onnx.node("Reshape", {input(0), onnx.list(op.shape)});
    }

    Name write(const ops::Transpose &op) const
    {
        return onnx.node("Transpose", allInputs(),
                         {{"perm", Shape(op.permutation.begin(), op.permutation.end())}});
    }

    Name write(const ops::Slice &op) const
    {
        std::array<Shape, 4> lists; // Starts, ends, axes and steps.
        for (int axis = 0; axis < node.type.rank(); ++axis) {
            const auto &[start, length, step] = op.ranges[axis];
            if (op.ranges[axis] == ops::Slice::Range{0, inputType(0).shape[axis], 1})
                continue;
            requireFit(step > 0, "it reverses an axis");
            const std::array values{start, start + (length - 1) * step + 1, int64_t{axis}, step};
            for (size_t i = 0; i < lists.size(); ++i)
                lists[i].push_back(values[i]);
        }
        std::vector<Name> inputs{input(0), onnx.list(lists[0]), onnx.list(lists[1]),
                                 onnx.list(lists[2])};
        if (std::ranges::count(lists[3], 1) < std::ssize(lists[3]))
            inputs.push_back(onnx.list(lists[3]));
        return onnx.node("Slice", std::move(inputs));
    }

    Name write(const ops::Broadcast &op) const
    {
        return onnx.node("Expand", {input(0), onnx.list(op.shape)});
    }

    Name write(const ops::Concat &op) const
    {
        return onnx.node("Concat", allInputs(), {{"axis", int64_t{op.axis}}});
    }

    Name write(const ops::Pad &op) const
    {
        const Tensor *filler = graph[node.inputs[1]].constant();
        requireFit(filler != nullptr, "its padding is not constant");
        Shape pads = op.before;
        pads.insert(pads.end(), op.after.begin(), op.after.end());
        if (onnx.profile().opset < kOpsetOfOperands)
            return onnx.node(
                "Pad", {input(0)},
                {{"mode", "constant"}, {"pads", pads}, {"value", filler->toVector<float>()[0]}});
        return onnx.node("Pad", {input(0), onnx.list(pads), onnx.constant(filler->reshaped({}))});
    }

    Name write(const ops::Gather &op) const
    {
        const Tensor *indices = graph[node.inputs[1]].constant();
        requireFit(indices != nullptr, "its indices are not constant");
        Shape places = indices->toVector<int64_t>();
        for (int64_t &place : places)
            place = ops::Gather::position(place, inputType(0).shape[op.axis]);
        return onnx.node("Gather", {input(0), onnx.constant(Tensor::of(indices->shape(), places))},
                         {{"axis", int64_t{op.axis}}});
    }

    Name write(const ops::MatMul & /*op*/) const
    {
        requireFloats();
        if (node.type.rank() > onnx.profile().mostAxesInProducts)
            throw Unfit(fmt::format("{} multiplies matrices of at most {} axes",
                                    onnx.profile().name, onnx.profile().mostAxesInProducts));
        return onnx.node("MatMul", allInputs());
    }

    /// Without its gains and shifts, which fit() has taken out.
    Name write(const ops::LayerNorm &op) const
    {
        const auto mean = [&](const Name &of) {
            return onnx.uncheckedNode("ReduceMean", {of}, {{"axes", Shape{-1}}});
        };
        const Name x = input(0);
        const Name centred = onnx.uncheckedNode("Sub", {x, mean(x)});
        const Name variance = mean(onnx.uncheckedNode("Pow", {centred, onnx.number(2)}));
        return onnx.node(
            "Div", {centred, onnx.node("Sqrt", {onnx.withNumber("Add", variance, op.epsilon)})});
    }

    Name write(const ops::Softmax &op) const
    {
        return onnx.node("Softmax", allInputs(), {{"axis", int64_t{op.axis}}});
    }

    Name write(const ops::Reduce &op) const
    {
        using enum ops::Reduce::Kind;
        requireFloats();
        Shape axes(op.axes.begin(), op.axes.end());
        std::ranges::sort(axes);
        if (axes.empty())
            return input(0);
        if (op.kind == Mean && node.type.rank() == 4 && axes == Shape{2, 3})
            return onnx.node("GlobalAveragePool", allInputs());
        if (op.kind == Sum)
            return onnx.node("ReduceSum", {input(0), onnx.list(axes)});
        return onnx.node(op.kind == Product ? "ReduceProd" : op.name(), allInputs(),
                         {{"axes", axes}});
    }

    Name write(const ops::TopK &op) const
    {
        requireFloats();
        requireFit(op.count == 1 && !op.prefersLast, "it sorts");
        return onnx.node(op.largest ? "ArgMax" : "ArgMin", allInputs(),
                         {{"axis", int64_t{op.axis}}});
    }

    Name write(const ops::Conv &op) const
    {
        const std::vector<Tensor> &constants = node.as<ChannelsFirst>()->constants;
        requireTakenLayer(onnx.profile(), op.window, op.groups, inputType(0).shape);
        return writeLayer(onnx, op.window, op.groups,
                          {input(0), onnx.filters(constants[0], kernelShape(op.window)),
                           onnx.constant(constants[1])});
    }

    Name write(const ops::Pool &op) const
    {
        requireFit(op.alwaysMeetsInput(), "its window is dilated, or lies in the padding");
        requireFit(op.window.size() == 2 || !onnx.profile().needsPictureAxes,
                   "it has three spatial axes");
        const Shape &from = inputType(0).shape;
        if (op.kind == ops::Pool::Kind::Average &&
            kernelShape(op.window) == Shape(from.begin() + 2, from.end()) &&
            node.type.count() == from[0] * from[1] && op.window[0].padBefore == 0 &&
            op.window.back().padBefore == 0)
            return onnx.node("GlobalAveragePool", allInputs());
        requireFit(!onnx.profile().onlySmallPools || isSmallSquare(op.window),
                   "only pools of up to 3x3, with a stride of 1 or 2, are taken");
        return onnx.node(op.name(), allInputs(), windowAttributes(op.window, false));
    }

    Name write(const ops::Resize &op) const
    {
        using enum ops::Resize::Coordinates;
        static const std::map<ops::Resize::Coordinates, std::string> coordinates{
            {Asymmetric, "asymmetric"},
            {HalfPixel, "half_pixel"},
            {PytorchHalfPixel, "pytorch_half_pixel"},
            {AlignCorners, "align_corners"}};
        constexpr std::array rounding{"floor", "ceil", "round_prefer_floor", "round_prefer_ceil"};
        requireFloats();
        requireFit(coordinates.contains(op.coordinates) && !op.antialias && !op.excludeOutside &&
                       op.filter != ops::Resize::Filter::Cubic,
                   "only plain nearest and linear resizing is taken");

        const std::string_view modes = onnx.profile().doublingModes;
        std::vector<float> scales;
        bool areWhole = true;
        for (size_t axis = 0; axis < op.axes.size(); ++axis) {
            const int64_t from = inputType(0).shape[axis];
            const int64_t to = op.axes[axis].length;
            scales.push_back(float(double(to) / double(from)));
            requireFit(scales.back() == float(op.axes[axis].scale), "its size has been rounded");
            requireFit(modes.empty() ||
                           (to % from == 0 && std::has_single_bit(uint64_t(to / from))),
                       "it does not enlarge by a power of two");
            areWhole &= to % from == 0;
        }
        Attributes attributes{{"coordinate_transformation_mode", coordinates.at(op.coordinates)},
                              {"mode", op.interpolates() ? "linear" : "nearest"}};
        if (!op.interpolates())
            attributes["nearest_mode"] = rounding[size_t(op.filter)];
        const std::string mode = op.interpolates()
                                     ? "linear/" + coordinates.at(op.coordinates)
                                     : fmt::format("nearest/{}/{}", coordinates.at(op.coordinates),
                                                   rounding[size_t(op.filter)]);
        if (!modes.empty() && !lists(modes, mode))
            throw Unfit(fmt::format("{} does not resize as {}", onnx.profile().name, mode));
        requireFit(modes.empty() || scales[2] == scales[3], "it enlarges its two axes unequally");
        if (onnx.profile().opset < kOpsetOfOperands)
            return onnx.node("Resize", {input(0), onnx.constant(Tensor::of({4}, scales))},
                             {{"mode", attributes.at("mode")}});
        return onnx.node(
            "Resize",
            areWhole ? std::vector<Name>{input(0), "", onnx.constant(Tensor::of({4}, scales))}
                     : std::vector<Name>{input(0), "", "", onnx.list(node.type.shape)},
            attributes);
    }

    Name write(const ops::GridSample &op) const
    {
        using Coordinates = ops::GridSample::Coordinates;
        requireFit(op.coordinates != Coordinates::Pixels, "its places are in pixels");
        constexpr std::array filters{"nearest", "bilinear", "bicubic"};
        constexpr std::array paddings{"zeros", "border", "reflection"};
        onnx.needOpset(16);
        return onnx.node("GridSample", allInputs(),
                         {{"mode", filters[size_t(op.filter)]},
                          {"padding_mode", paddings[size_t(op.padding)]},
                          {"align_corners", int64_t{op.coordinates == Coordinates::Centres}}});
    }

    template <typename... Operators>
    Name writeOneOf(const Op &op) const
    {
        Name name;
        const auto writeIf = [&](const auto *known) {
            if (known)
                name = write(*known);
        };
        (writeIf(op.as<Operators>()), ...);
        if (name.empty())
            throw Unfit(fmt::format("{} is not written for providers", op.name()));
        return name;
    }
};

} // namespace

Name writeClip(Emitter &onnx, const Name &x, float lowest, float highest)
{
    if (lowest == 0 && highest == INFINITY)
        return onnx.node("Relu", {x});
    requireFit(!onnx.profile().clipsOnlyAroundZero || (lowest <= 0 && highest > 0),
               "zero lies outside its bounds");
    lowest = std::max(lowest, std::numeric_limits<float>::lowest());
    highest = std::min(highest, std::numeric_limits<float>::max());
    if (onnx.profile().opset < kOpsetOfOperands)
        return onnx.node("Clip", {x}, {{"min", lowest}, {"max", highest}});
    return onnx.node("Clip", {x, onnx.number(lowest), onnx.number(highest)});
}

void requireTakenLayer(const Profile &profile, const ops::Window &window, int64_t groups,
                       const Shape &input)
{
    if (window.empty())
        return requireFit(groups == 1, "its matrix is in groups");
    requireFit(window.size() == 2 || !profile.needsPictureAxes, "it has three spatial axes");
    const int64_t stride = window.back().stride;
    requireFit(!profile.needsEqualStrides || window.front().stride == stride, "its strides differ");

    const std::string kernel = fmt::format("{}x{}", window.front().size, window.back().size);
    const int64_t size = std::max(window.front().size, window.back().size);
    const bool isDepthwise = groups > 1 && groups == input[1];
    if (std::ranges::any_of(profile.refusedKernels,
                            [&](const Profile::Kernels &refused) {
                                return stride == refused.stride && size >= refused.smallest &&
                                       size <= refused.largest;
                            }) ||
        (isDepthwise && !profile.depthwiseKernels.empty() &&
         (stride > 2 || !lists(profile.depthwiseKernels, kernel))))
        throw Unfit(fmt::format("{} takes no {}{} kernel with a stride of {}", profile.name,
                                isDepthwise ? "depthwise " : "", kernel, stride));
    requireFit(profile.refusedKernels.empty() ||
                   std::max(window.back().padBefore, window.back().padAfter) <= input.back(),
               "its padding is wider than its input");
}

Name writeLayer(Emitter &onnx, const ops::Window &window, int64_t groups, std::vector<Name> inputs,
                std::string_view type)
{
    if (window.empty())
        return onnx.node("Gemm", std::move(inputs), {{"transB", int64_t{1}}});
    Attributes attributes = windowAttributes(window, true);
    attributes["group"] = groups;
    return onnx.node(type, std::move(inputs), std::move(attributes));
}

Name writeNode(Emitter &onnx, const Graph &graph, const Node &node,
               const std::function<Name(size_t)> &inputs)
{
    using namespace ops;
    const NodeWriter writer{onnx, graph, node, inputs};
    if (const auto *layer = node.as<ChannelsFirst>())
        return writer.writeOneOf<Conv, Pool, Resize, GridSample>(layer->op);
    return writer.writeOneOf<Unary, Binary, Select, Cast, Reshape, Transpose, Slice, Broadcast,
                             Concat, Pad, Gather, MatMul, LayerNorm, Softmax, Reduce, TopK>(
        node.op);
}

} // namespace onnxinfer::npu
