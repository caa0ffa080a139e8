#include "accelerators/npu/onnx/grids.h"

#include <algorithm>
#include <cmath>

namespace onnxinfer::npu {
namespace {

/// Of a step. A few roundings in float32 stay well within it, and chance seldom does.
constexpr float kLargestMiss = 2e-4f;

/// Of some values and zero.
struct Span {
    explicit Span(std::span<const float> values)
    {
        for (const float x : values) {
            lowest = std::min(lowest, x);
            highest = std::max(highest, x);
            isFinite &= std::isfinite(x);
        }
    }

    float lowest = 0;
    float highest = 0;
    bool isFinite = true;
};

/// The largest step that all are whole multiples of, if their ends lie within `most` of zero.
std::optional<float> commonStep(std::span<const float> values, int most)
{
    const Span span(values);
    const float peak = std::max(-span.lowest, span.highest);
    if (span.isFinite && peak == 0)
        return 1;
    for (int count = 1; span.isFinite && count <= most; ++count) {
        const float step = peak / float(count);
        const auto isOnIt = [&](float x) {
            return std::abs(x / step - std::rint(x / step)) <= kLargestMiss;
        };
        if (std::isnormal(step) && std::ranges::all_of(values, isOnIt))
            return step;
    }
    return std::nullopt;
}

Grid unsignedGrid(const Tensor &values, float step, DataType element, float highest)
{
    const float zero = std::rint(-Span(values.values<float>()).lowest / step);
    const Tensor integers(values.type());
    std::ranges::transform(values.values<float>(), integers.values<float>().begin(), [&](float x) {
        return std::clamp(std::rint(x / step) + zero, 0.0f, highest);
    });
    return {integers.as(element), Tensor::of<float>({}, {step}),
            Tensor::of<float>({}, {zero}).as(element)};
}

} // namespace

std::optional<Grid> findBytes(const Tensor &values)
{
    const Span span(values.values<float>());
    const auto step = commonStep(values.values<float>(), UINT8_MAX);
    if (!step || std::rint((span.highest - span.lowest) / *step) > UINT8_MAX)
        return std::nullopt;
    return unsignedGrid(values, *step, DataType::UInt8, UINT8_MAX);
}

std::optional<Grid> findBytesOfEachFilter(const Tensor &values)
{
    const Shape filters{values.shape()[0]};
    const int64_t length = values.count() / filters[0];
    Grid grid{Tensor({DataType::Int8, values.shape()}), Tensor({DataType::Float32, filters}),
              Tensor({DataType::Int8, filters})};
    for (int64_t m = 0; m < filters[0]; ++m) {
        const std::span<const float> filter = values.values<float>().subspan(m * length, length);
        const auto step = commonStep(filter, -INT8_MIN);
        if (!step || std::rint(Span(filter).highest / *step) > INT8_MAX)
            return std::nullopt;
        grid.scales.values<float>()[m] = *step;
        std::ranges::transform(filter, &grid.integers.values<int8_t>()[m * length],
                               [&](float x) { return int8_t(std::rint(x / *step)); });
    }
    return grid;
}

std::optional<Grid> nearestWords(const Tensor &values)
{
    const Span span(values.values<float>());
    const float step = (span.highest - span.lowest) / UINT16_MAX;
    if (!span.isFinite || std::isinf(step))
        return std::nullopt;
    return unsignedGrid(values, std::isnormal(step) ? step : 1, DataType::UInt16, UINT16_MAX);
}

} // namespace onnxinfer::npu
