// Hugging Face's config.json: the task and the labels.
#include "engine/settings/labels/forms.h"
#include "engine/settings/labels/labels.h"
#include "engine/settings/published/formats.h"

namespace onnxinfer::published {
namespace {

/// Empty for one that we do not know, which is left to its graph.
std::string_view detectorFamily(std::string_view architecture)
{
    static const std::map<std::string_view, std::string_view> families = {
        {"ConditionalDetr", "rf-detr"},
        {"DFine", "rt-detr"},
        {"DabDetr", "rf-detr"},
        {"DeformableDetr", "rf-detr"},
        {"Detr", "detr"},
        {"RTDetr", "rt-detr"},
        {"RTDetrV2", "rt-detr"},
        {"TableTransformer", "detr"},
        {"Yolos", "detr"}};
    const auto family = families.find(architecture.substr(0, architecture.rfind("For")));
    return family != families.end() ? family->second : "";
}

/// The head's keys, and those that name its output if there are others.
std::string headOn(const Subject &model, std::string_view keys)
{
    const bool hasOthers = model.outputs.size() > 1 && model.outputCalled("logits");
    return fmt::format("{}{}", keys, hasOthers ? " output=logits" : "");
}

std::string_view classifierKeys(const Document &config, const OperatorNames &ending,
                                int64_t classCount)
{
    const std::string problem = valueOr<std::string>(config, "problem_type", "");
    if (problem == "regression")
        return "decoder=values";
    if (ending.contains("Softmax") || ending.contains("Sigmoid"))
        return "decoder=classes";
    if (problem == "multi_label_classification")
        return "decoder=classes activation=sigmoid";
    // Training takes a lone output for a regression, and inference for a score.
    return classCount == 1 ? "" : "decoder=classes activation=softmax";
}

std::string_view segmenterKeys(const std::vector<std::string> &labels)
{
    if (labels.empty() || labels[0] == "LABEL_0")
        return "decoder=semantic";
    return namesNothing(labels[0]) ? "decoder=semantic background=0"
                                   : "decoder=semantic background=-1";
}

/// Any model can be exported without its head, and keeps the config that names one.
std::optional<Description> describeBackbone(const Document &config, const Subject &model,
                                            std::string_view architecture)
{
    const int64_t hidden = valueOr<int64_t>(memberOf(config, "vision_config"), "hidden_size",
                                            valueOr<int64_t>(config, "hidden_size", 0));
    const int64_t projected = valueOr<int64_t>(config, "projection_dim", hidden);
    for (const char *name : {"image_embeds", "pooler_output", "last_hidden_state"}) {
        if (const auto output = model.outputCalled(name)) {
            const bool isMap = model.outputs[*output].type.rank() == 4;
            if (hidden > 0 && !model.mayHave(*output, isMap ? 1 : -1, {hidden, projected}))
                return std::nullopt;
            return Description{.head = "decoder=embedding"};
        }
    }
    const Shape &shape = model.outputs[0].type.shape;
    if (architecture.ends_with("Model") && (shape.size() == 2 || shape.size() == 3) &&
        (shape.back() == hidden || shape.back() == projected))
        return Description{.head = "decoder=embedding"};
    return std::nullopt;
}

} // namespace

std::optional<Description> readTransformersConfig(const Document &file, const Subject &model)
{
    const auto architectures = valueOr<std::vector<std::string>>(file, "architectures", {});
    const std::string architecture = architectures.empty() ? "" : architectures[0];
    const auto isFor = [&](std::string_view task) {
        return architecture.find(task) != std::string::npos;
    };
    const auto logits = model.outputCalled("logits");
    if (model.image.isInterleaved())
        return std::nullopt;
    if (isFor("ForDepthEstimation") && model.outputCalled("predicted_depth"))
        return Description{.head = "decoder=depth"};
    if (auto backbone = logits ? std::nullopt : describeBackbone(file, model, architecture))
        return backbone;

    Description description;
    if (const Document &names = memberOf(file, "id2label"); !names.is_null())
        description.labels = label_files::readTree(names);
    // Two classes without names are the default, which is not written.
    const int64_t count = description.labels.empty() ? valueOr<int>(file, "num_labels", 2)
                                                     : std::ssize(description.labels);
    const size_t scores = logits.value_or(0);
    const int rank = model.outputs[scores].type.rank();
    bool agrees = model.inputName == kHubInput;
    if (isFor("ForImageClassification")) {
        agrees = rank <= 2 && model.mayHave(scores, -1, {count});
        description.head = headOn(model, classifierKeys(file, model.facts.heads.at(scores), count));
        description.isCommonplace = count == kImageNetClasses;
    } else if (isFor("ForObjectDetection")) {
        agrees = model.outputs.size() > 1 && model.mayHave(scores, -1, {count, count + 1});
        description.head = fmt::format("decoder={}", detectorFamily(architecture));
    } else if (isFor("ForSemanticSegmentation")) {
        agrees = (rank == 4 || rank == 0) && model.mayHave(scores, 1, {count});
        description.head = count > 1 ? headOn(model, segmenterKeys(description.labels)) : "";
    } else {
        agrees &= !architecture.ends_with("Model");
        if (!logits || !model.mayHave(scores, -1, {count, count + 1}))
            description.labels.clear();
        if (isFor("ForDepthEstimation"))
            description.head = "decoder=depth";
        else if (isFor("ForPoseEstimation"))
            description.head = "decoder=heatmap";
    }
    return agrees ? std::optional(std::move(description)) : std::nullopt;
}

Description readTransformersSoundConfig(const Document &file, const ModelFacts &facts,
                                        std::span<const TensorInfo> outputs)
{
    const auto architectures = valueOr<std::vector<std::string>>(file, "architectures", {});
    const auto logits = std::ranges::find(outputs, "logits", &TensorInfo::name);
    if (architectures.empty() || logits == outputs.end())
        return {};
    if (architectures[0].ends_with("ForCTC"))
        return {.head = "decoder=ctc output=logits steps-last=false"};
    if (!architectures[0].ends_with("ForAudioClassification") &&
        !architectures[0].ends_with("ForSequenceClassification"))
        return {};
    Description description;
    if (const Document &names = memberOf(file, "id2label"); !names.is_null())
        description.labels = label_files::readTree(names);
    description.head = fmt::format("{} output=logits",
                                   classifierKeys(file, facts.heads.at(logits - outputs.begin()),
                                                  std::ssize(description.labels)));
    return description;
}

} // namespace onnxinfer::published
