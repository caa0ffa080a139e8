#include "engine/vision/decoders/clues.h"

#include "engine/base/error.h"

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
    return length > 0 && length <= INT32_MAX &&
           (shape == Shape{length} || shape == Shape{1, length} ||
            shape == Shape{1, length, 1, 1} || shape == Shape{1, 1, 1, length});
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

bool usesAny(const ModelDescription &model, Words operators)
{
    return includesAny(model.profile->facts.operators, operators);
}

std::optional<Activation> statedActivation(const ModelDescription &model)
{
    return model.profile->settings.choice<Activation>("activation");
}

bool endsInProbabilities(const ModelDescription &model, int output)
{
    // With a product, a sigmoid is more likely a gate, or half of a SiLU.
    return endsWithAny(model, output, {"Softmax", "QLinearSoftmax"}) ||
           (endsWithAny(model, output, {"Sigmoid", "QLinearSigmoid"}) &&
            !endsWithAny(model, output, {"Mul", "QLinearMul"}));
}

bool endsInLogits(const ModelDescription &model, int output)
{
    static const OperatorNames unbounded = {"Add",
                                            "BatchNormalization",
                                            "Cast",
                                            "Constant",
                                            "DequantizeLinear",
                                            "Dropout",
                                            "Flatten",
                                            "GlobalAveragePool",
                                            "Identity",
                                            "LogSoftmax",
                                            "QLinearAdd",
                                            "QuantizeLinear",
                                            "Reshape",
                                            "Resize",
                                            "Squeeze",
                                            "Transpose",
                                            "Unsqueeze",
                                            "Upsample"};
    const std::vector<OperatorNames> &heads = model.profile->facts.heads;
    return usesAny(model, {"Conv", "Gemm", "MatMul", "QLinearConv", "QLinearMatMul"}) &&
           output < std::ssize(heads) && std::ranges::includes(unbounded, heads[output]);
}

std::optional<ImageInput> declaredPicture(const ModelDescription &model)
{
    for (const TensorInfo &input : model.profile->facts.inputs) {
        if (auto picture = findImageInput({&input, 1}))
            return picture;
    }
    return std::nullopt;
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
    const bool suits = !picture || (isFloat(picture->element()) && picture->channels() != 1 &&
                                    !includesAny(model.profile->facts.stem, {"Sub", "Div", "Mul"}));
    return suits ? fmt::format("{} {}", layout, colours) : std::string(layout);
}

} // namespace onnxinfer::vision
