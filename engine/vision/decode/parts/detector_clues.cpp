#include "engine/vision/decode/parts/detector_clues.h"

#include "engine/base/error.h"

namespace onnxinfer::vision {

std::string_view metadataOf(const ModelDescription &model, std::string_view key)
{
    const auto &metadata = model.profile->facts.metadata;
    const auto entry = metadata.find(key);
    return entry != metadata.end() ? entry->second : std::string_view();
}

const std::set<int64_t> &headWidthsOf(const ModelDescription &model, int output)
{
    static const std::set<int64_t> unknown;
    const auto &widths = model.profile->facts.headWidths;
    return output < std::ssize(widths) ? widths[output] : unknown;
}

ModelDescription withBatchOfOne(ModelDescription model)
{
    for (TensorInfo &output : model.outputs) {
        Shape &shape = output.type.shape;
        // Maps, such as prototypes, are read with no such check.
        if (!shape.empty() && shape.size() <= 3 && shape[0] == kFreeAxis)
            shape[0] = 1;
    }
    return model;
}

bool endsUndecoded(const ModelDescription &model, int output)
{
    return !headWidthsOf(model, output).empty() &&
           !endsWithAny(model, output,
                        {"Add", "Sub", "Mul", "Div", "Exp", "QLinearAdd", "QLinearMul"});
}

bool hasFocusStem(const ModelDescription &model)
{
    const OperatorNames &stem = model.profile->facts.stem;
    return (stem.contains("Slice") && stem.contains("Concat")) || stem.contains("SpaceToDepth");
}

bool hasDeformableAttention(const ModelDescription &model)
{
    return usesAny(model, {"GridSample"});
}

bool hasAttention(const ModelDescription &model)
{
    return usesAny(model, {"Attention", "MultiHeadAttention", "GridSample"}) ||
           (usesAny(model, {"MatMul"}) && usesAny(model, {"Softmax"}) &&
            usesAny(model, {"LayerNormalization", "ReduceMean"}));
}

bool hasTransformerBackbone(const ModelDescription &model)
{
    // The convolutional ones have GELU in one layer of their encoder, if at all.
    return hasDeformableAttention(model) && countOf(model, "Erf") + countOf(model, "Gelu") >= 6;
}

std::optional<int> statedClassCount(const ModelDescription &model)
{
    const ModelProfile &profile = *model.profile;
    if (const auto count = profile.settings.integer("class-count"))
        return count;
    const size_t names =
        profile.labels.empty() ? profile.settings.list("labels").size() : profile.labels.size();
    return names > 0 ? std::optional(int(names)) : std::nullopt;
}

Evidence classCountEvidence(const ModelDescription &model)
{
    const ModelProfile &profile = *model.profile;
    return profile.settings.has("class-count") || !profile.labels.empty() ? Evidence::Names
                                                                          : Evidence::Labels;
}

int likelyClassCount(const ModelDescription &model)
{
    // The user's labels are what this count is to check.
    if (classCountEvidence(model) != Evidence::Labels)
        return statedClassCount(model).value_or(0);
    const auto hasWidth = [&](std::initializer_list<int64_t> wanted) {
        return std::ranges::any_of(model.profile->facts.headWidths, [&](const auto &widths) {
            return std::ranges::find_first_of(widths, wanted) != widths.end();
        });
    };
    // A layer scores each of a cell's anchors, and YOLO's has their boxes too.
    if (hasWidth({80, 9 * 80, 3 * (5 + 80)}))
        return 80;
    // TensorFlow Lite's operator counts COCO's ids from 0.
    if (hasWidth({91, 3 * 91, 4 * 91, 6 * 91, 9 * 91, 9 * 90}))
        return isCalled(model, 0, {"tflite_detection"}) ? 90 : 91;
    return 0;
}

std::string coarseScores(const ModelDescription &model, int output)
{
    constexpr float coarsestUseful = 0.2f;
    const float step = endingOf(model, output).step;
    if (step <= coarsestUseful ||
        statedActivation(model).value_or(Activation::None) != Activation::None)
        return {};
    return fmt::format("the output '{}' of the model '{}' is quantised in steps of {:.3g}, which "
                       "suit its boxes but leave nothing of scores between 0 and 1; quantise it "
                       "again, and leave the head in floats",
                       model.outputs[output].name, model.name, step);
}

std::string withUnitColours(const ModelDescription &model, std::string_view layout)
{
    const auto picture = declaredPicture(model);
    if (picture && picture->channels() == 1 && !metadataOf(model, "task").empty())
        return fmt::format("{} color-order=gray scale=1/255", layout);
    return withColours(model, layout, kUnitRgb);
}

std::string yoloInputSettings(const ModelDescription &model)
{
    return withUnitColours(model, "fit=letterbox pad-value=114");
}

} // namespace onnxinfer::vision
