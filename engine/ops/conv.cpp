#include "engine/ops/conv.h"

#include "engine/base/interruption.h"
#include "engine/ops/element_types.h"
#include "engine/ops/indexing.h"

#include <cmath>
#include <numeric>

namespace onnxinfer::ops {
namespace {

template <typename T>
void convolve(const Conv &conv, TensorList inputs, const Tensor &output)
{
    const Shape &inputShape = inputs[Conv::Data].shape();
    const T *data = inputs[Conv::Data].values<T>().data();
    const T *weights = inputs[Conv::Weights].values<T>().data();
    const auto bias = inputs[Conv::Bias].values<T>();
    const T *residual =
        inputs.size() > Conv::Residual ? inputs[Conv::Residual].values<T>().data() : nullptr;
    T *result = output.values<T>().data();

    const Shape kernel = kernelShape(conv.window);
    const int64_t taps = elementCount(kernel);
    const int64_t channels = inputShape.back();
    const int64_t filters = output.shape().back();
    const int64_t groupChannels = channels / conv.groups;
    const int64_t groupFilters = filters / conv.groups;

    const Shape pixels(output.shape().begin(), output.shape().end() - 1);
    Shape position(pixels.size());
    Shape tap(kernel.size());
    std::vector<double> sums(filters);
    do {
        throwIfInterrupted();
        std::ranges::copy(bias, sums.begin());
        for (int64_t t = 0; t < taps && channels > 0; ++t, advance(tap, kernel)) {
            const auto pixel = sourcePixel(conv.window, inputShape, position, tap);
            if (!pixel)
                continue;
            for (int64_t m = 0; m < filters; ++m) {
                const T *x = data + *pixel * channels + m / groupFilters * groupChannels;
                const T *w = weights + (m * taps + t) * groupChannels;
                sums[m] = std::inner_product(x, x + groupChannels, w, sums[m]);
            }
        }
        for (int64_t m = 0; m < filters; ++m) {
            const double sum =
                conv.scales ? static_cast<T>(sums[m]) * conv.scales->values<float>()[m] : sums[m];
            const double value = conv.activation.apply(sum) + (residual ? *residual++ : 0);
            *result++ = static_cast<T>(conv.finalActivation.apply(value));
        }
    } while (advance(position, pixels));
}

} // namespace

bool areWholeNumbers(const Tensor &weights)
{
    return weights.element() == DataType::Float32 &&
           std::ranges::all_of(weights.values<float>(), [](float x) { return x == std::rint(x); });
}

bool Conv::isPointwise() const
{
    return std::ranges::all_of(window, [](const WindowAxis &axis) {
        return axis.size == 1 && axis.stride == 1 && axis.padBefore == 0 && axis.padAfter == 0;
    });
}

TensorType Conv::infer(TypeList inputs) const
{
    requireFloat(inputs[Data]);
    requireOneElementType(inputs);
    Shape shape = slide(window, inputs[Data].shape);

    const Shape &weights = inputs[Weights].shape;
    assert(weights.size() == shape.size());
    const int64_t channels = shape.back();
    const int64_t filters = weights.front();
    require(groups >= 1 && filters % groups == 0, "its {} filters cannot form {} groups", filters,
            groups);
    require(channels % groups == 0 && channels / groups == weights.back(),
            "its input has {} channels, but its weights take {}{}; check the shape of the model's "
            "input, and the order of its axes",
            channels, weights.back(),
            groups > 1 ? fmt::format(" in each of {} groups", groups) : "");
    require(inputs[Bias].shape == Shape{filters}, "it has {} filters, but its bias is {}", filters,
            toString(inputs[Bias].shape));
    shape.back() = filters;
    assert(inputs.size() <= Residual || inputs[Residual].shape == shape);
    return {inputs[Data].element, shape};
}

void Conv::evaluate(TensorList inputs, const Tensor &output) const
{
    visitFloat(output.element(), [&]<typename T>(T) { convolve<T>(*this, inputs, output); });
}

} // namespace onnxinfer::ops
