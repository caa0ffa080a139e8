#include "engine/ops/resize.h"

#include "engine/ops/element_types.h"
#include "engine/ops/grid_sample.h"
#include "engine/ops/indexing.h"

#include <cmath>
#include <numeric>

namespace onnxinfer::ops {
namespace {

using Coordinates = Resize::Coordinates;
using Filter = Resize::Filter;

double sourcePosition(Coordinates coordinates, const Resize::Axis &axis, double inputLength,
                      double x)
{
    const double halfPixel = (x + 0.5) / axis.scale - 0.5;
    const auto length = static_cast<double>(axis.length);
    const double unrounded = inputLength * axis.scale;
    switch (coordinates) {
    case Coordinates::Asymmetric: return x / axis.scale;
    case Coordinates::HalfPixel: break;
    case Coordinates::HalfPixelSymmetric:
        return halfPixel + inputLength / 2 * (1 - length / unrounded);
    case Coordinates::PytorchHalfPixel: return length > 1 ? halfPixel : 0;
    case Coordinates::TensorflowNearest: return (x + 0.5) / axis.scale;
    case Coordinates::AlignCorners: return length > 1 ? x * (inputLength - 1) / (length - 1) : 0;
    case Coordinates::AlignScaledCorners:
        return length > 1 ? x * (inputLength - 1) / (unrounded - 1) : 0;
    case Coordinates::Crop:
        return std::lerp(double(axis.from), double(axis.to), length > 1 ? x / (length - 1) : 0.5) *
               (inputLength - 1);
    }
    return halfPixel;
}

double nearest(Filter filter, double position)
{
    // Exporters compute in float32, so what is a tie there must be one here.
    position = static_cast<float>(position);
    switch (filter) {
    case Filter::Ceil: return std::ceil(position);
    case Filter::NearestPreferFloor: return std::ceil(position - 0.5);
    case Filter::NearestPreferCeil: return std::floor(position + 0.5);
    default: return std::floor(position);
    }
}

/// By how much the filter's distances shrink.
double narrowing(const Resize &op, int axis)
{
    return op.antialias ? std::min(op.axes[axis].scale, 1.0) : 1;
}

double filterWeight(const Resize &op, double distance)
{
    if (op.filter == Filter::Linear)
        return std::max(1 - distance, 0.0);
    return distance < 2 ? cubicWeight<double>(distance, op.cubicCoefficient) : 0;
}

} // namespace

double Resize::source(int axis, int64_t inputLength, int64_t x) const
{
    return changes(axis, inputLength)
               ? sourcePosition(coordinates, axes[axis], double(inputLength), double(x))
               : double(x);
}

int64_t Resize::tapCount(int axis, int64_t inputLength) const
{
    if (!changes(axis, inputLength) || !interpolates() || axes[axis].length == 0)
        return 1;
    const double radius = (filter == Filter::Cubic ? 2 : 1) / narrowing(*this, axis);
    return 2 * static_cast<int64_t>(std::ceil(radius));
}

Resize::Taps Resize::taps(int axis, int64_t inputLength) const
{
    Taps taps{.count = tapCount(axis, inputLength)};
    const auto last = static_cast<double>(inputLength - 1);
    const auto add = [&](double position, double weight) {
        taps.positions.push_back(position > 0 ? int64_t(std::min(position, last)) : 0);
        taps.weights.push_back(weight);
    };
    for (int64_t x = 0; x < axes[axis].length; ++x) {
        const double position = source(axis, inputLength, x);
        if (taps.count == 1) {
            add(changes(axis, inputLength) ? nearest(filter, position) : position, 1);
            continue;
        }
        for (int64_t offset = 1 - taps.count / 2; offset <= taps.count / 2; ++offset) {
            const double tap = std::floor(position) + double(offset);
            const bool excluded = excludeOutside && (tap < 0 || tap > last);
            add(tap, excluded
                         ? 0
                         : filterWeight(*this, std::abs(tap - position) * narrowing(*this, axis)));
        }
        const auto weights = std::span(taps.weights).last(taps.count);
        const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
        for (double &weight : weights)
            weight /= (antialias || excludeOutside) && total != 0 ? total : 1;
    }
    return taps;
}

double Resize::work(TypeList inputs, const TensorType &output) const
{
    auto steps = static_cast<double>(output.count());
    for (int axis = 0; axis < output.rank(); ++axis)
        steps *= static_cast<double>(tapCount(axis, inputs[0].shape[axis]));
    return steps;
}

TensorType Resize::infer(TypeList inputs) const
{
    if (interpolates())
        requireFloat(inputs[0]);
    TensorType type = inputs[0];
    assert(axes.size() == type.shape.size());
    for (size_t i = 0; i < axes.size(); ++i) {
        require(axes[i].length == 0 || (type.shape[i] > 0 && axes[i].scale > 0),
                "axis {} of {} cannot be resized to {}", i, toString(inputs[0].shape),
                axes[i].length);
        type.shape[i] = axes[i].length;
    }
    // The tables of taps may be far larger than the tensors.
    for (int axis = 0; type.count() > 0 && axis < type.rank(); ++axis)
        requireWithinLimit(
            {DataType::Float64, {2, type.shape[axis], tapCount(axis, inputs[0].shape[axis])}});
    return type;
}

void Resize::evaluate(TensorList inputs, const Tensor &output) const
{
    const Shape &inputShape = inputs[0].shape();
    const Strides strides = denseStrides(inputShape);
    std::vector<Taps> tables;
    Shape tapCounts;
    for (int axis = 0; axis < output.rank(); ++axis)
        tapCounts.push_back(tables.emplace_back(taps(axis, inputShape[axis])).count);

    visitArithmetic(output.element(), [&]<typename T>(T) {
        const auto data = inputs[0].values<T>();
        Shape index(tables.size());
        Shape tap(tables.size());
        for (T &result : output.values<T>()) {
            double sum = 0;
            int64_t offset = 0;
            do {
                double weight = 1;
                offset = 0;
                for (size_t axis = 0; axis < tables.size(); ++axis) {
                    const int64_t entry = index[axis] * tapCounts[axis] + tap[axis];
                    offset += tables[axis].positions[entry] * strides[axis];
                    weight *= tables[axis].weights[entry];
                }
                sum += weight * static_cast<double>(data[offset]);
            } while (advance(tap, tapCounts));
            result = interpolates() ? static_cast<T>(sum) : data[offset];
            advance(index, output.shape());
        }
    });
}

} // namespace onnxinfer::ops
