// Output tensors of each family, for the decoder's tests to fill.
#pragma once

#include "engine/vision/decode/decoder.h"

#include <gmock/gmock.h>

#include <random>

namespace onnxinfer::test {

/// A model's outputs, all zero at first.
struct FakeModel {
    FakeModel(int width, int height, const std::vector<Shape> &shapes)
        : mapping{.inputWidth = width, .inputHeight = height, .region = {0, 0, width, height}}
    {
        for (const Shape &shape : shapes)
            outputs.emplace_back(TensorType{DataType::Float32, shape});
    }

    /// Writes `values` at the start of a row of the last axis.
    void set(int output, int row, const std::vector<float> &values) const
    {
        const Tensor &tensor = outputs[output];
        std::ranges::copy(values, &tensor.values<float>()[row * tensor.shape().back()]);
    }

    /// Sets every value of every output to one of `choices`.
    void scramble(std::span<const float> choices, std::mt19937 &random) const
    {
        for (const Tensor &output : outputs) {
            std::ranges::generate(output.values<float>(),
                                  [&] { return choices[random() % choices.size()]; });
        }
    }

    vision::ModelDescription description() const
    {
        vision::ModelDescription model{"fake", mapping.inputWidth, mapping.inputHeight};
        for (const Tensor &tensor : outputs)
            model.outputs.push_back({"out" + std::to_string(model.outputs.size()), tensor.type()});
        return model;
    }

    vision::Results decode(const vision::DecodeSettings &settings = {}) const
    {
        vision::Results results;
        vision::Decoder(description(), settings).decode(outputs, mapping, std::nullopt, results);
        return results;
    }

    vision::Mapping mapping;
    std::vector<Tensor> outputs;
};

/// 96x64 has grids of 12x8, 6x4 and 3x2 cells.
inline FakeModel smallYolox(int classes = 3)
{
    return {96, 64, {{1, 126, 5 + classes}}};
}

inline auto isBox(float x, float y, float w, float h)
{
    using namespace ::testing;
    constexpr float tolerance = 0.01f;
    return Field(&vision::Object::box, FieldsAre(FloatNear(x, tolerance), FloatNear(y, tolerance),
                                                 FloatNear(w, tolerance), FloatNear(h, tolerance)));
}

inline auto isKind(const char *label, int classId, float score)
{
    return ::testing::FieldsAre("fake", label, classId, ::testing::FloatNear(score, 1e-3f),
                                ::testing::_);
}

} // namespace onnxinfer::test
