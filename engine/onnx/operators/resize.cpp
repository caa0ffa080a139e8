// Resize, and Upsample before it.
#include "engine/ops/resize.h"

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
    return {size, static_cast<double>(size) / static_cast<double>(length)};
}

std::vector<Resize::Axis> keptAxes(const Shape &shape)
{
    std::vector<Resize::Axis> axes;
    axes.reserve(shape.size());
    for (const int64_t length : shape)
        axes.push_back({length, 1});
    return axes;
}

template <typename T>
std::vector<Resize::Axis> resizedAxes(const NodeContext &node, const std::vector<T> &targets,
                                      Resize::Axis (*resized)(int64_t, T))
{
    const Shape shape = node.graph.shape(node.input());
    const int rank = node.graph.rank(node.input());
    const auto named = node.find<Shape>("axes");
    const Axes chosen = named ? normaliseAxes(*named, rank) : axisRange(0, rank);
    require(targets.size() == chosen.size(), "it has {} scales or sizes for {} axes",
            targets.size(), chosen.size());

    std::vector<Resize::Axis> axes = keptAxes(shape);
    for (size_t i = 0; i < chosen.size(); ++i)
        axes[chosen[i]] = resized(shape[chosen[i]], targets[i]);
    return axes;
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
            x = node.graph.add(std::move(op), {x});
    }
    return x;
}

Outputs resize(NodeContext &node)
{
    if (node.opset < 11)
        return upsample(node);
    for (const char *attribute : {"antialias", "exclude_outside"})
        require(!node.flag(attribute), "its setting {}=1 is not supported", attribute);
    node.choice<bool>("keep_aspect_ratio_policy", {{"stretch", true}});

    const bool sized = node.hasInput(3) && node.knownInput(3).count() > 0;
    Resize op{
        .axes = sized ? resizedAxes(node, node.knownInput(3).toVector<int64_t>(), sizedTo)
                      : resizedAxes(node, node.knownInput(2).toVector<float>(), scaledBy),
        .coordinates =
            node.choice<Coordinates>("coordinate_transformation_mode",
                                     {{"half_pixel", Coordinates::HalfPixel},
                                      {"half_pixel_symmetric", Coordinates::HalfPixelSymmetric},
                                      {"pytorch_half_pixel", Coordinates::PytorchHalfPixel},
                                      {"tf_half_pixel_for_nn", Coordinates::TensorflowNearest},
                                      {"align_corners", Coordinates::AlignCorners},
                                      {"asymmetric", Coordinates::Asymmetric}}),
        .filter =
            filterOf(node, node.choice<Filter>("nearest_mode",
                                               {{"round_prefer_floor", Filter::NearestPreferFloor},
                                                {"round_prefer_ceil", Filter::NearestPreferCeil},
                                                {"floor", Filter::Floor},
                                                {"ceil", Filter::Ceil}})),
        .cubicCoefficient = node.real("cubic_coeff_a", -0.75f),
    };
    // Opset 19 brought in the fractional length, and ONNX's own cases align the corners with it.
    if (op.coordinates == Coordinates::AlignCorners && node.opset < 19) {
        const Shape shape = node.graph.shape(node.input());
        for (size_t i = 0; i < shape.size(); ++i)
            op.axes[i] = sizedTo(shape[i], op.axes[i].length);
    }
    return node.graph.add(op, {node.input()});
}

} // namespace

OperatorTable resizeOperators()
{
    return {{"Resize", resize}, {"Upsample", upsample}};
}

} // namespace onnxinfer::importer
