#include "engine/vision/decode/advice.h"

#include "engine/base/error.h"
#include "engine/vision/convert/input_settings.h"
#include "engine/vision/decode/evidence/trial.h"
#include "engine/vision/decode/families.h"
#include "engine/vision/decode/parts/clues.h"
#include "engine/vision/decode/parts/dense_map.h"
#include "engine/vision/decode/parts/levels.h"

#include <fmt/ranges.h>

namespace onnxinfer::vision {
namespace {

using FamilyNames = std::vector<std::string_view>;

/// The families whose outputs look most like these, the nearest first.
FamilyNames nearestFamilies(const ModelDescription &model)
{
    if (const std::vector<Level> levels = levelsOf(model); levels.size() > 1) {
        return levels[0].parts.size() == 1 ? FamilyNames{"yolov5", "yolov8", "yolox"}
                                           : FamilyNames{"nanodet", "scrfd", "yolov8"};
    }
    // The largest output says most.
    const auto largest = std::ranges::max_element(model.outputs, {}, [](const TensorInfo &output) {
        return isConcrete(output.type.shape) ? output.type.count() : INT64_MAX;
    });
    const auto output = int(largest - model.outputs.begin());
    if (!isConcrete(largest->type.shape))
        return {"nms"};
    if (isVector(largest->type.shape))
        return {"classes", "values", "embedding", "heatmap"};
    if (const auto map = denseMapOf(model, output); map && map->stride() <= 8) {
        return map->channels == 1 ? FamilyNames{"matte", "depth", "image", "text-regions"}
                                  : FamilyNames{"semantic", "heatmap", "image"};
    }
    const auto rows = Matrix::of(model, output);
    if (!rows)
        return {largest->type.rank() > 3 ? "yolov5" : "values"};
    if (model.outputs.size() > 1)
        return {rows->rows > 1000 || rows->columns < 20 ? "ssd" : "detr", "nms"};
    if (model.inputWidth >= 3 * model.inputHeight)
        return {"ctc"};
    if (rows->columns <= 3)
        return {"heatmap", "values"};
    return rows->columns > rows->rows ? FamilyNames{"yolov8", "embedding"}
                                      : FamilyNames{"yolox", "yolov5", "yolov10"};
}

/// Such as "output=logits decoder=classes", for each output that some family fits by itself.
std::vector<std::string> choicesOfOutput(ModelDescription model)
{
    constexpr size_t mostOutputs = 16;
    std::vector<std::string> choices;
    // One stride of a detector means nothing by itself.
    if (model.outputs.size() < 2 || model.outputs.size() > mostOutputs ||
        levelsOf(model).size() > 1)
        return choices;
    const std::shared_ptr<const ModelProfile> whole = model.profile;
    for (const TensorInfo &output : model.outputs) {
        Settings one;
        one.offer("output", output.name, kUserSource);
        model.profile = withSettings(whole, one);
        const std::vector<FamilyMatch> matches = familiesThatCanRead(model);
        if (matches[0].evidence() > Evidence::OnlyIfNamed && choices.size() < 4)
            choices.push_back(
                fmt::format("output={} decoder={}", output.name, matches[0].family.name));
    }
    return choices;
}

std::string lineOf(const Family &family)
{
    return fmt::format("\n  decoder={}: {}{}", family.name, family.description,
                       *family.keys ? fmt::format(". Its keys: {}", family.keys) : "");
}

} // namespace

std::string adviceOnFamily(const ModelDescription &model)
{
    constexpr std::string_view byHand = "To decode the tensors yourself, set decoder=raw";
    if (model.outputs.empty())
        return std::string(byHand);

    const std::vector<FamilyMatch> matches = familiesThatCanRead(model);
    std::string choices;
    for (const FamilyMatch &match : matches) {
        if (match.evidence() > Evidence::OnlyIfNamed && match.evidence() == matches[0].evidence()) {
            choices += fmt::format("{} decoder={} ({})", choices.empty() ? "Set" : " or",
                                   match.family.name, match.family.description);
        }
    }
    if (!choices.empty())
        return choices;

    const FamilyNames nearest = nearestFamilies(withBatchAxes(model));
    std::string text;
    for (const std::string_view name : nearest) {
        const auto isCalledSo = [&](const FamilyMatch &match) { return match.family.name == name; };
        if (const auto match = std::ranges::find_if(matches, isCalledSo); match != matches.end())
            text += lineOf(match->family);
    }
    if (!text.empty()) {
        text =
            "The file does not show what its outputs mean. The nearest that can read them:" + text;
    } else {
        const Family &family = **std::ranges::find(allFamilies(), nearest[0], &Family::name);
        text =
            fmt::format("The nearest family is {}, which expects {}. If it is a variant of that, "
                        "describe it in a .modelinfo:{}",
                        family.name, family.expectation(model), lineOf(family));
    }
    if (const auto outputs = choicesOfOutput(model); !outputs.empty())
        text += fmt::format("\nOr read one output, with a key a line in a .modelinfo:\n  {}",
                            fmt::join(outputs, "\n  "));

    const Settings &stated = model.profile->settings;
    if (const auto &trial = model.profile->trial; trial && !statesNormalisation(stated)) {
        if (const std::string colours = trial->judgeColours({}).likeliest; !colours.empty())
            text += fmt::format("\nIts pixels are likeliest to be prepared with:\n  {}", colours);
    }
    return fmt::format("{}\n{}", text, byHand);
}

} // namespace onnxinfer::vision
