#include "engine/ops/linear_attention.h"

#include "engine/ops/element_types.h"

namespace onnxinfer::ops {
namespace {

/// answer = question x state.
void askState(const float *question, std::span<const float> state, std::span<float> answer)
{
    std::ranges::fill(answer, 0.0f);
    for (size_t row = 0; row < state.size() / answer.size(); ++row) {
        const float factor = question[row];
        for (size_t i = 0; i < answer.size(); ++i)
            answer[i] += factor * state[row * answer.size() + i];
    }
}

/// `token` counts through [B, T, H]. `news` is room for one value.
void absorbToken(TensorList inputs, int64_t token, std::span<float> state, std::span<float> news)
{
    const size_t width = news.size();
    const size_t depth = state.size() / width;
    const float *key = &inputs[LinearAttention::Keys].values<float>()[token * depth];
    const float *value = &inputs[LinearAttention::Values].values<float>()[token * width];
    const float *retention = &inputs[LinearAttention::Retention].values<float>()[token * depth];
    for (size_t row = 0; row < depth; ++row) {
        const float factor = retention[row];
        for (float &element : state.subspan(row * width, width))
            element *= factor;
    }
    if (inputs.size() > LinearAttention::Rates) {
        const float rate = inputs[LinearAttention::Rates].values<float>()[token];
        askState(key, state, news);
        for (size_t i = 0; i < width; ++i)
            news[i] = rate * (value[i] - news[i]);
        value = news.data();
    }
    for (size_t row = 0; row < depth; ++row) {
        const float factor = key[row];
        for (size_t i = 0; i < width; ++i)
            state[row * width + i] += factor * value[i];
    }
}

} // namespace

TensorType LinearAttention::infer(TypeList inputs) const
{
    requireOneElementType(inputs);
    const Shape &queries = inputs[Queries].shape;
    assert(inputs[Queries].element == DataType::Float32 && inputs[Queries].count() > 0);
    const int64_t rows = queries[1] * queries[3] + (keepsAll ? queries[1] : 1) * queries[4];
    return {DataType::Float32, {queries[0], queries[2], rows, inputs[Values].shape.back()}};
}

void LinearAttention::evaluate(TensorList inputs, const Tensor &output) const
{
    const Shape &shape = inputs[Queries].shape();
    const int64_t tokens = shape[1];
    const int64_t heads = shape[2];
    const int64_t readers = shape[3];
    const int64_t depth = shape[4];
    const int64_t width = output.shape().back();
    const int64_t stateSize = depth * width;
    const int64_t resultSize = output.shape()[2] * width;

    std::vector<float> news(width);
    for (int64_t index = 0; index < shape[0] * heads; ++index) {
        const auto result = output.values<float>().subspan(index * resultSize, resultSize);
        const auto state = result.last(stateSize);
        std::copy_n(&inputs[Initial].values<float>()[index * stateSize], stateSize, state.begin());
        for (int64_t t = 0; t < tokens; ++t) {
            const int64_t token = (index / heads * tokens + t) * heads + index % heads;
            absorbToken(inputs, token, state, news);
            for (int64_t g = 0; g < readers; ++g)
                askState(&inputs[Queries].values<float>()[(token * readers + g) * depth], state,
                         result.subspan((t * readers + g) * width, width));
            if (keepsAll && t + 1 < tokens)
                std::ranges::copy(state, &result[tokens * readers * width + t * stateSize]);
        }
    }
}

} // namespace onnxinfer::ops
