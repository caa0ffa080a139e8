// What a model's names, graph and .modelinfo say about its input and outputs.
#pragma once

#include "engine/base/image_input.h"
#include "engine/vision/decode/decoder.h"
#include "engine/vision/decode/evidence/behaviour.h"

namespace onnxinfer::vision {

using Words = std::initializer_list<std::string_view>;

/// The output that the head key `key` names. Throws if the model has none of that name.
std::optional<int> outputStatedBy(const ModelDescription &model, Key<Settings::Text> key);

/// The one that the key `output` names, or else the only one.
std::optional<int> soleOutput(const ModelDescription &model);

/// Whether no more than one axis is longer than 1.
bool isVector(const Shape &shape);

/// Whether one of the lower-case `words` is part of the output's name or tensor id, in any case.
bool isCalled(const ModelDescription &model, int output, Words words);

/// Whether one of `operators` comes between the last layer of weights and the output.
bool endsWithAny(const ModelDescription &model, int output, Words operators);
/// Whether one of them, and no other, computes the output's values last.
bool isLastMadeBy(const ModelDescription &model, int output, Words operators);
const ModelFacts::Ending &endingOf(const ModelDescription &model, int output);
bool usesAny(const ModelDescription &model, Words operators);
int countOf(const ModelDescription &model, std::string_view type);

/// Whether the graph is deep enough that what it does not show of a family speaks against that.
bool isDeep(const ModelDescription &model);

/// Whether anyone has named the model's classes.
bool hasLabels(const ModelDescription &model);

/// What the output held in a trial, which the first call may have to run. Null if there is none,
/// or the output has no finite value.
const OutputBehaviour *behaviourOf(const ModelDescription &model, int output);

/// What turns an output's values into probabilities.
enum class Activation : uint8_t {
    None, ///< They are probabilities already.
    Sigmoid,
    Softmax,
};

/// By the setting `activation`.
std::optional<Activation> statedActivation(const ModelDescription &model);

/// The same, except that one which the graph has taken already is not taken twice.
std::optional<Activation> neededActivation(const ModelDescription &model, int output);

/// Whether the graph shows that the output is a Softmax's or a Sigmoid's.
bool endsInProbabilities(const ModelDescription &model, int output);
/// Whether it shows that nothing bounds the output of the last layer of weights.
bool endsInLogits(const ModelDescription &model, int output);

/// Whether that layer's weights show that its channels were trained to compete.
bool showsSoftmaxTraining(const ModelDescription &model, int output);

/// The input as the file declares it.
std::optional<ImageInput> declaredPicture(const ModelDescription &model);
/// Whether a deep network takes a long, low picture, as those of text do. Nearly all take -1..1.
bool takesLines(const ModelDescription &model);

/// Whether the input is [N,H,W,C], as in models from TensorFlow.
bool takesChannelsLast(const ModelDescription &model);

constexpr std::string_view kImageNetColours =
    "color-order=rgb scale=1 mean=123.675,116.28,103.53 std=58.395,57.12,57.375";
constexpr std::string_view kUnitRgb = "color-order=rgb scale=1/255";
constexpr std::string_view kSignedColours = "scale=1 mean=127.5 std=127.5";
constexpr std::string_view kPaddleTextColours = "color-order=bgr scale=1 mean=127.5 std=127.5";
constexpr std::string_view kSignedRgb = "color-order=rgb scale=1 mean=127.5 std=127.5";

/// `layout` and `colours` as input settings. The second are left out where the model takes grey,
/// and all but their order where it takes integers or does arithmetic that cannot be followed.
std::string withColours(const ModelDescription &model, std::string_view layout,
                        std::string_view colours);

} // namespace onnxinfer::vision
