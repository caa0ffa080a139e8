#include "engine/ops/resize.h"

#include "engine/ops/element_types.h"
#include "engine/ops/indexing.h"

#include <cmath>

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
    case Coordinates::AlignCorners: return length > 1 ? x * (inputLength - 1) / (unrounded - 1) : 0;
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

/// Keys' cubic convolution kernel.
double cubicWeight(double distance, double a)
{
    return distance <= 1 ? ((a + 2) * distance - (a + 3)) * distance * distance + 1
                         : a * (((distance - 5) * distance + 8) * distance - 4);
}

} // namespace

Resize::Taps Resize::taps(int axis, int64_t inputLength) const
{
    const bool changed = changes(axis, inputLength);
    Taps taps{.count = !changed || !interpolates() ? 1 : filter == Filter::Linear ? 2 : 4};
    const auto add = [&](double position, double weight) {
        taps.positions.push_back(int64_t(std::clamp(position, 0.0, double(inputLength - 1))));
        taps.weights.push_back(weight);
    };
    for (int64_t x = 0; x < axes[axis].length; ++x) {
        const double position =
            changed ? sourcePosition(coordinates, axes[axis], double(inputLength), double(x))
                    : double(x);
        if (taps.count == 1) {
            add(changed ? nearest(filter, position) : position, 1);
            continue;
        }
        const double first = std::floor(position) - (filter == Filter::Cubic ? 1 : 0);
        for (int tap = 0; tap < taps.count; ++tap) {
            const double distance = std::abs(first + tap - position);
            add(first + tap,
                filter == Filter::Cubic ? cubicWeight(distance, cubicCoefficient) : 1 - distance);
        }
    }
    return taps;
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
