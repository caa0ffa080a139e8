#include "engine/vision/decode/parts/clues.h"

#include "engine/base/error.h"
#include "engine/vision/decode/evidence/trial.h"

#include <glib.h>

namespace onnxinfer::vision {
namespace {

bool includesAny(const OperatorNames &names, Words wanted)
{
    return std::ranges::any_of(wanted, [&](std::string_view name) { return names.contains(name); });
}

} // namespace

std::optional<int> outputStatedBy(const ModelDescription &model, Key<Settings::Text> key)
{
    const Settings &settings = model.profile->settings;
    const auto name = settings.text(key);
    if (!name)
        return std::nullopt;
    const auto output = std::ranges::find(model.outputs, *name, &TensorInfo::name);
    if (output == model.outputs.end())
        settings.refuse(*key, fmt::format("but must name one of {}", toString(model.outputs)));
    return int(output - model.outputs.begin());
}

std::optional<int> soleOutput(const ModelDescription &model)
{
    const auto stated = outputStatedBy(model, "output");
    return !stated && model.outputs.size() == 1 ? 0 : stated;
}

bool isVector(const Shape &shape)
{
    const int64_t length = shape.empty() ? 0 : std::ranges::max(shape);
    return length > 0 && length <= INT32_MAX && std::ranges::min(shape) > 0 &&
           elementCount(shape) == length;
}

bool isCalled(const ModelDescription &model, int output, Words words)
{
    std::string name = model.outputs[output].name;
    if (const auto id = model.profile->tensorIds.find(name); id != model.profile->tensorIds.end())
        name += " " + id->second;
    std::ranges::transform(name, name.begin(), g_ascii_tolower);
    return std::ranges::any_of(
        words, [&](std::string_view word) { return name.find(word) != std::string::npos; });
}

bool endsWithAny(const ModelDescription &model, int output, Words operators)
{
    const std::vector<OperatorNames> &heads = model.profile->facts.heads;
    return output < std::ssize(heads) && includesAny(heads[output], operators);
}

const ModelFacts::Ending &endingOf(const ModelDescription &model, int output)
{
    static const ModelFacts::Ending unknown;
    const auto &endings = model.profile->facts.endings;
    return output < std::ssize(endings) ? endings[output] : unknown;
}

bool isLastMadeBy(const ModelDescription &model, int output, Words operators)
{
    const OperatorNames &last = endingOf(model, output).operators;
    return !last.empty() && std::ranges::all_of(last, [&](std::string_view name) {
        return std::ranges::count(operators, name) > 0;
    });
}

int countOf(const ModelDescription &model, std::string_view type)
{
    const auto &counts = model.profile->facts.counts;
    const auto count = counts.find(type);
    return count != counts.end() ? count->second : 0;
}

bool isDeep(const ModelDescription &model)
{
    return model.profile->facts.layersOfWeights >= 12;
}

bool hasLabels(const ModelDescription &model)
{
    const ModelProfile &profile = *model.profile;
    return !profile.labels.empty() || profile.settings.has("labels") ||
           profile.settings.has("labels-file");
}

const OutputBehaviour *behaviourOf(const ModelDescription &model, int output)
{
    const auto &trial = model.profile->trial;
    const OutputBehaviour *behaviour = trial ? trial->behaviourOf(output) : nullptr;
    return behaviour && behaviour->values.least <= behaviour->values.most ? behaviour : nullptr;
}

bool usesAny(const ModelDescription &model, Words operators)
{
    return includesAny(model.profile->facts.operators, operators);
}

std::optional<Activation> statedActivation(const ModelDescription &model)
{
    return model.profile->settings.choice<Activation>("activation");
}

std::optional<Activation> neededActivation(const ModelDescription &model, int output)
{
    const auto stated = statedActivation(model);
    // A detector's scores are joined to boxes that were made otherwise.
    const OperatorNames &last = endingOf(model, output).operators;
    const bool isTaken = stated == Activation::Sigmoid
                             ? includesAny(last, {"Sigmoid", "QLinearSigmoid"})
                             : includesAny(last, {"Softmax", "QLinearSoftmax"});
    return stated && isTaken ? Activation::None : stated;
}

bool endsInProbabilities(const ModelDescription &model, int output)
{
    if (isLastMadeBy(model, output, {"Softmax", "QLinearSoftmax", "Sigmoid", "QLinearSigmoid"}))
        return true;
    // With a product, a sigmoid is more likely a gate or half of a SiLU, and a softmax weighs bins.
    return endsWithAny(model, output, {"Softmax", "QLinearSoftmax", "Sigmoid", "QLinearSigmoid"}) &&
           !endsWithAny(model, output, {"Mul", "QLinearMul"});
}

bool endsInLogits(const ModelDescription &model, int output)
{
    static const OperatorNames unbounded = {"Add",        "BatchNormalization",
                                            "Cast",       "Concat",
                                            "Constant",   "DequantizeLinear",
                                            "Dropout",    "Flatten",
                                            "Gather",     "GlobalAveragePool",
                                            "Identity",   "LogSoftmax",
                                            "QLinearAdd", "QuantizeLinear",
                                            "ReduceMean", "Reshape",
                                            "Resize",     "Slice",
                                            "Squeeze",    "Transpose",
                                            "Unsqueeze",  "Upsample"};
    const std::vector<OperatorNames> &heads = model.profile->facts.heads;
    return usesAny(model, {"Conv", "Gemm", "MatMul", "QLinearConv", "QLinearMatMul"}) &&
           output < std::ssize(heads) && std::ranges::includes(unbounded, heads[output]);
}

bool showsSoftmaxTraining(const ModelDescription &model, int output)
{
    return endingOf(model, output).commonWeight.value_or(1) < 0.25f;
}

std::optional<ImageInput> declaredPicture(const ModelDescription &model)
{
    for (const TensorInfo &input : model.profile->facts.inputs) {
        if (auto picture = findImageInput({&input, 1}))
            return picture;
    }
    return std::nullopt;
}

bool takesLines(const ModelDescription &model)
{
    return isDeep(model) && model.inputHeight <= 64 && model.inputWidth >= 3 * model.inputHeight;
}

bool takesChannelsLast(const ModelDescription &model)
{
    const auto picture = declaredPicture(model);
    return picture && picture->isInterleaved();
}

std::string withColours(const ModelDescription &model, std::string_view layout,
                        std::string_view colours)
{
    const auto picture = declaredPicture(model);
    const ModelFacts &facts = model.profile->facts;
    const bool hidesItsSteps =
        includesAny(facts.stem, {"Sub", "Div", "Mul"}) && !facts.pixelSteps.normalises();
    if (picture && picture->channels() == 1)
        return std::string(layout);
    if (!hidesItsSteps && (!picture || isFloat(picture->element())))
        return fmt::format("{} {}", layout, colours);
    const bool hasOrder = colours.starts_with("color-order=");
    return fmt::format("{} {}", layout, colours.substr(0, hasOrder ? colours.find(' ') : 0));
}

} // namespace onnxinfer::vision
