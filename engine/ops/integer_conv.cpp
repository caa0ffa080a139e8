#include "engine/ops/integer_conv.h"

#include "engine/base/interruption.h"
#include "engine/ops/conv.h"
#include "engine/ops/indexing.h"

#include <cmath>

namespace onnxinfer::ops {

TensorType IntegerConv::infer(TypeList inputs) const
{
    const std::array<TensorType, 3> asFloats{{{DataType::Float32, inputs[0].shape},
                                              {DataType::Float32, weights.shape()},
                                              {DataType::Float32, bias.shape()}}};
    return {rounding ? DataType::UInt8 : DataType::Float32,
            Conv{window, groups}.infer(asFloats).shape};
}

void IntegerConv::evaluate(TensorList inputs, const Tensor &output) const
{
    const Shape &inputShape = inputs[0].shape();
    const Shape kernel = kernelShape(window);
    const int64_t taps = elementCount(kernel);
    const int64_t channels = inputShape.back();
    const int64_t filters = output.shape().back();
    const int64_t groupChannels = channels / groups;
    const uint8_t *data = inputs[0].values<uint8_t>().data();
    const int8_t *factors = weights.values<int8_t>().data();
    const auto zeros = weightZeros.values<int8_t>();

    const Tensor numbers = rounding ? Tensor({DataType::Float32, output.shape()}) : output;
    float *result = numbers.values<float>().data();
    const Shape pixels(output.shape().begin(), output.shape().end() - 1);
    Shape position(pixels.size());
    Shape tap(kernel.size());
    std::vector<uint32_t> sums(filters);
    do {
        throwIfInterrupted();
        std::ranges::copy(bias.values<int32_t>(), sums.begin());
        for (int64_t t = 0; t < taps; ++t, advance(tap, kernel)) {
            const auto pixel = sourcePixel(window, inputShape, position, tap);
            for (int64_t m = 0; pixel && m < filters; ++m) {
                const uint8_t *x =
                    data + *pixel * channels + m / (filters / groups) * groupChannels;
                const int8_t *w = factors + (m * taps + t) * groupChannels;
                uint32_t sum = 0;
                for (int64_t c = 0; c < groupChannels; ++c)
                    sum += (x[c] - zero) * (w[c] - zeros[m]);
                sums[m] += sum;
            }
        }
        for (int64_t m = 0; m < filters; ++m)
            *result++ = std::fma(static_cast<float>(static_cast<int32_t>(sums[m])),
                                 scales.values<float>()[m], offsets.values<float>()[m]);
    } while (advance(position, pixels));

    if (!activation.isIdentity())
        activation.evaluate({&numbers, 1}, numbers);
    if (residual) {
        const uint8_t *byte = inputs[1].values<uint8_t>().data();
        for (float &number : numbers.values<float>())
            number += residual->apply(*byte++);
    }
    if (rescaling) {
        const auto terms = rescaling->values<const float>();
        for (int64_t i = 0; float &number : numbers.values<float>()) {
            const float scaled = number * terms[i % filters];
            number = scaled + terms[filters + i++ % filters];
        }
    }
    if (rounding)
        ToBytes{*rounding}.evaluate({&numbers, 1}, output);
    if (table)
        Lookup{*table}.evaluate({&output, 1}, output);
}

} // namespace onnxinfer::ops
