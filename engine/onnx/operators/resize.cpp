// Resize, and Upsample before it.
#include "engine/ops/resize.h"

#include "engine/onnx/operators/operands.h"
#include "engine/onnx/operators/operators.h"

#include <cmath>

namespace onnxinfer::importer {
namespace {

using ops::Resize;
using Coordinates = Resize::Coordinates;
using Filter = Resize::Filter;

Resize::Axis scaledBy(int64_t length, float scale)
{
    // In float32, where 10 x 0.7 is 7 as the exporter meant.
    const float scaled = std::floor(static_cast<float>(length) * scale);
    require(scale > 0 && scaled <= kMaxTensorBytes, "it cannot scale an axis by {}", scale);
    return {static_cast<int64_t>(scaled), scale};
}

Resize::Axis sizedTo(int64_t length, int64_t size)
{
    require(size >= 0 && size <= int64_t{kMaxTensorBytes}, "it cannot resize an axis to {}", size);
    return {size, length > 0 ? static_cast<double>(size) / static_cast<double>(length) : 1};
}

std::vector<Resize::Axis> keptAxes(const Shape &shape)
{
    std::vector<Resize::Axis> axes;
    axes.reserve(shape.size());
    for (const int64_t length : shape)
        axes.push_back({length, 1});
    return axes;
}

Axes axesToResize(const NodeContext &node)
{
    const int rank = node.operand().rank();
    const auto named = node.find<Shape>("axes");
    return named ? normaliseAxes(*named, rank) : axisRange(0, rank);
}

template <typename T>
std::vector<Resize::Axis> resizedAxes(const NodeContext &node, const std::vector<T> &targets,
                                      Resize::Axis (*resized)(int64_t, T))
{
    const Shape shape = node.graph.shape(node.input());
    const Axes chosen = axesToResize(node);
    require(targets.size() == chosen.size(), "it has {} scales or sizes for {} axes",
            targets.size(), chosen.size());

    std::vector<Resize::Axis> axes = keptAxes(shape);
    for (size_t i = 0; i < chosen.size(); ++i)
        axes[chosen[i]] = resized(shape[chosen[i]], targets[i]);
    return axes;
}

/// The axes for the input `sizes`, which may be a box to fit into or to cover.
std::vector<Resize::Axis> sizedAxes(const NodeContext &node)
{
    enum class Policy : uint8_t { Stretch, Fit, Cover };
    const auto policy =
        node.choice<Policy>("keep_aspect_ratio_policy", {{"stretch", Policy::Stretch},
                                                         {"not_larger", Policy::Fit},
                                                         {"not_smaller", Policy::Cover}});
    std::vector<Resize::Axis> axes =
        resizedAxes(node, node.knownInput(3).toVector<int64_t>(), sizedTo);
    if (policy == Policy::Stretch)
        return axes;

    const Shape shape = node.operand().shape();
    const Axes chosen = axesToResize(node);
    const auto [least, most] =
        std::ranges::minmax(permuted(axes, chosen), {}, &Resize::Axis::scale);
    const double scale = policy == Policy::Fit ? least.scale : most.scale;
    for (const int axis : chosen) {
        const double length = std::floor(scale * static_cast<double>(shape[axis]) + 0.5);
        require(length <= kMaxTensorBytes, "it cannot scale an axis by {}", scale);
        axes[axis] = {static_cast<int64_t>(length), scale};
    }
    return axes;
}

void readCrop(const NodeContext &node, Resize &op)
{
    const Axes chosen = axesToResize(node);
    const auto roi = node.knownInput(1).toVector<float>();
    require(roi.size() == 2 * chosen.size() &&
                std::ranges::all_of(roi, [](float end) { return std::isfinite(end); }),
            "its roi needs a finite start and end for each of {} axes", chosen.size());
    for (size_t i = 0; i < chosen.size(); ++i) {
        op.axes[chosen[i]].from = roi[i];
        op.axes[chosen[i]].to = roi[chosen.size() + i];
    }
}

/// Puts the extrapolation value where a crop reaches outside the input.
Expression extrapolated(const NodeContext &node, const Resize &op, Expression y)
{
    const Shape input = node.operand().shape();
    for (int axis = 0; y.count() > 0 && axis < y.rank(); ++axis) {
        const Tensor outside({DataType::Bool, {op.axes[axis].length}});
        const auto flags = outside.values<bool>();
        for (int64_t x = 0; x < std::ssize(flags); ++x) {
            const double position = op.source(axis, input[axis], x);
            flags[x] = position < 0 || position > static_cast<double>(input[axis] - 1);
        }
        if (std::ranges::count(flags, true) > 0)
            y = laidAlong({node.graph, node.graph.constant(outside)}, axis, y.rank())
                    .select(y.number(node.real("extrapolation_value", 0)), y);
    }
    return y;
}

/// As after a global pool. Any filter then gives back the one value that there is.
bool onlyRepeats(const Resize &op, const Shape &shape)
{
    for (int axis = 0; axis < std::ssize(shape); ++axis) {
        if (op.changes(axis, shape[axis]) && shape[axis] != 1)
            return false;
    }
    return !op.excludeOutside;
}

Expression resampled(GraphBuilder &graph, const Resize &op, Expression x)
{
    if (op.interpolates() && isFloat(x.element()) && onlyRepeats(op, x.shape()))
        return {graph, graph.broadcast(x.id(), op.infer(std::array{graph[x.id()].type}).shape)};
    const DataType element = x.element();
    // Bytes go through float32 even to be copied, as int8 has no tuned kernel.
    if (op.interpolates() || sizeOf(element) == 1)
        x = x.cast(interpolatedAs(element));
    if (op.antialias && op.interpolates()) {
        // An axis at a time, the wide filters' costs add up instead of multiplying.
        for (int axis = 0; axis < x.rank(); ++axis) {
            Resize pass = op;
            pass.axes = keptAxes(x.shape());
            pass.axes[axis] = op.axes[axis];
            if (op.changes(axis, x.shape()[axis]))
                x = {graph, graph.add(std::move(pass), {x.id()})};
        }
    } else {
        x = {graph, graph.add(op, {x.id()})};
    }
    const bool rounds =
        !isFloat(element) && op.interpolates() && (op.antialias || op.filter == Filter::Cubic);
    return (rounds ? x.map(ops::Unary::Kind::Round) : x).cast(element);
}

Filter filterOf(const NodeContext &node, Filter nearest)
{
    return node.choice<Filter>("mode", {{"nearest", nearest},
                                        {"linear", Filter::Linear},
                                        {"bilinear", Filter::Linear},
                                        {"cubic", Filter::Cubic}});
}

Outputs upsample(NodeContext &node)
{
    const auto scales = node.hasInput(1) ? node.knownInput(1).toVector<float>()
                        : node.opset >= 7
                            ? node.required<std::vector<float>>("scales")
                            : std::vector{1.0f, 1.0f, node.required<float>("height_scale"),
                                          node.required<float>("width_scale")};
    const std::vector<Resize::Axis> wanted = resizedAxes(node, scales, scaledBy);

    // The nearest position rounds up on an axis that shrinks, and down on one that grows.
    NodeId x = node.input();
    for (const bool shrinking : {true, false}) {
        Resize op{keptAxes(node.graph.shape(x)), Coordinates::Asymmetric,
                  filterOf(node, shrinking ? Filter::Ceil : Filter::Floor)};
        bool changes = false;
        for (size_t i = 0; i < wanted.size(); ++i) {
            if (shrinking ? wanted[i].scale < 1 : wanted[i].scale > 1) {
                op.axes[i] = wanted[i];
                changes = true;
            }
        }
        if (changes)
            x = resampled(node.graph, op, {node.graph, x}).id();
    }
    return x;
}

Outputs resize(NodeContext &node)
{
    if (node.opset < 11)
        return upsample(node);
    const bool sized = node.hasInput(3) && node.knownInput(3).count() > 0;
    Resize op{
        .axes = sized ? sizedAxes(node)
                      : resizedAxes(node, node.knownInput(2).toVector<float>(), scaledBy),
        .coordinates =
            node.choice<Coordinates>("coordinate_transformation_mode",
                                     {{"half_pixel", Coordinates::HalfPixel},
                                      {"half_pixel_symmetric", Coordinates::HalfPixelSymmetric},
                                      {"pytorch_half_pixel", Coordinates::PytorchHalfPixel},
                                      {"tf_half_pixel_for_nn", Coordinates::TensorflowNearest},
                                      {"tf_crop_and_resize", Coordinates::Crop},
                                      {"align_corners", Coordinates::AlignCorners},
                                      {"asymmetric", Coordinates::Asymmetric}}),
        .filter =
            filterOf(node, node.choice<Filter>("nearest_mode",
                                               {{"round_prefer_floor", Filter::NearestPreferFloor},
                                                {"round_prefer_ceil", Filter::NearestPreferCeil},
                                                {"floor", Filter::Floor},
                                                {"ceil", Filter::Ceil}})),
        .cubicCoefficient = node.real("cubic_coeff_a", -0.75f),
        .antialias = node.flag("antialias"),
        .excludeOutside = node.flag("exclude_outside"),
    };
    // ONNX 1.17's cases, which have this opset, align the corners of the fractional length.
    if (op.coordinates == Coordinates::AlignCorners && node.opset == 19 && !sized)
        op.coordinates = Coordinates::AlignScaledCorners;
    if (op.coordinates != Coordinates::Crop)
        return resampled(node.graph, op, node.operand());
    readCrop(node, op);
    return extrapolated(node, op, resampled(node.graph, op, node.operand()));
}

} // namespace

OperatorTable resizeOperators()
{
    return {
        {"Resize", resize,
         "Linear interpolation of integers truncates unless antialiased, as in ONNX Runtime. In "
         "opset 19 alone, `align_corners` takes a scaled length unrounded, as ONNX 1.17 did"},
        {"Upsample", upsample},
    };
}

} // namespace onnxinfer::importer
