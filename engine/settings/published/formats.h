// The formats in which models are described. A new one is a file, and a row in published.cpp.
#pragma once

#include "engine/settings/published/preparation.h"

namespace onnxinfer::published {

/// All that a file can state. It is a download, so nothing of it reaches other settings.
struct Description {
    std::optional<Preparation> preparation;
    /// The decoder and its keys, in our own words: "decoder=classes activation=sigmoid".
    std::string head;
    std::vector<std::string> labels;
    /// As the model's own metadata would have it.
    std::map<std::string, std::string> metadata;
    /// Whether many models' graphs would agree with it, as with any classifier of ImageNet.
    bool isCommonplace = false;
};

/// Each gives nothing if the document is about another model, and throws if it is damaged or asks
/// for what we cannot do.
std::optional<Description> readMmdeployPipeline(const Document &file, const Subject &model);
std::optional<Description> readPaddleConfig(const Document &file, const Subject &model);
std::optional<Description> readRfDetrMetadata(const Document &entry, const Subject &model);
std::optional<Description> readTimmConfig(const Document &file, const Subject &model);
std::optional<Description> readTransformersConfig(const Document &file, const Subject &model);
std::optional<Description> readTransformersProcessor(const Document &file, const Subject &model);
std::optional<Description> readUltralyticsMetadata(const Document &file, const Subject &model);

/// For one of Hugging Face's models of sound: tensorconvert's settings by its feature extractor's
/// file, in our own words. Throws as those above.
std::string readTransformersExtractor(const Document &file, const TensorInfo &input);
/// Its head and labels, unless the config is about other outputs.
Description readTransformersSoundConfig(const Document &file, const ModelFacts &facts,
                                        std::span<const TensorInfo> outputs);

/// What Hugging Face's exporter calls samples, or frames that are made of them.
constexpr std::string_view kHubSoundInputs[] = {"input_values", "input_features"};
/// What it calls a picture.
constexpr std::string_view kHubInput = "pixel_values";
constexpr int kImageNetClasses = 1000;

} // namespace onnxinfer::published
