// What a model's names, graph and .modelinfo say about its input and outputs.
#pragma once

#include "engine/vision/decoder.h"
#include "engine/vision/image_input.h"

namespace onnxinfer::vision {

using Words = std::initializer_list<std::string_view>;

/// The output that the head key `key` names. Throws if the model has none of that name.
std::optional<int> outputStatedBy(const ModelDescription &model, Key<Settings::Text> key);

/// The one that the key `output` names, or else the only one.
std::optional<int> soleOutput(const ModelDescription &model);

/// [N], [1,N], [1,N,1,1] or [1,1,1,N].
bool isVector(const Shape &shape);

/// Whether one of the lower-case `words` is part of the output's name or tensor id, in any case.
bool isCalled(const ModelDescription &model, int output, Words words);

/// Whether one of `operators` comes between the last layer of weights and the output.
bool endsWithAny(const ModelDescription &model, int output, Words operators);
bool usesAny(const ModelDescription &model, Words operators);

/// What turns an output's values into probabilities.
enum class Activation : uint8_t {
    None, ///< They are probabilities already.
    Sigmoid,
    Softmax,
};

/// By the head key `activation`.
std::optional<Activation> statedActivation(const ModelDescription &model);

/// Whether the graph shows that the output is a Softmax's or a Sigmoid's.
bool endsInProbabilities(const ModelDescription &model, int output);
/// Whether it shows that nothing bounds the output of the last layer of weights.
bool endsInLogits(const ModelDescription &model, int output);

/// The input as the file declares it.
std::optional<ImageInput> declaredPicture(const ModelDescription &model);
/// Whether that is [N,H,W,C], as in models from TensorFlow.
bool takesChannelsLast(const ModelDescription &model);

constexpr std::string_view kImageNetColours =
    "color-order=rgb scale=1 mean=123.675,116.28,103.53 std=58.395,57.12,57.375";
constexpr std::string_view kSignedRgb = "color-order=rgb scale=1 mean=127.5 std=127.5";

/// `layout` and `colours` as input settings. The second are left out where the model takes grey or
/// integers, or does some arithmetic of its own on the pixels.
std::string withColours(const ModelDescription &model, std::string_view layout,
                        std::string_view colours);

} // namespace onnxinfer::vision
