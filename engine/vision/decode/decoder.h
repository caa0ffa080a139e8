// Output tensors -> results.
#pragma once

#include "engine/base/tensor.h"
#include "engine/settings/profile.h"
#include "engine/vision/results/results.h"

#include <algorithm>
#include <memory>

namespace onnxinfer::vision {

/// What a decoder is told about the model, for one input size.
struct ModelDescription {
    std::string name;
    int inputWidth = 0;
    int inputHeight = 0;
    /// In the model's order. Only an axis that the data decides, such as a count of boxes, is free.
    std::vector<TensorInfo> outputs;
    /// Never null.
    std::shared_ptr<const ModelProfile> profile = std::make_shared<ModelProfile>();
    /// The input is then one row, of as many samples as the window has.
    bool isOfSound = false;

    bool operator==(const ModelDescription &) const = default;
};

/// The properties of tensordecode. What is not set takes the family's default.
struct DecodeSettings {
    /// One of decoderFamilies(), or "auto" for the one family that fits the outputs.
    std::string decoder = "auto";
    /// The name of an application's decoder, if any. `decoder` is then raw.
    std::string customDecoder;
    /// Empty when neither the user nor the .modelinfo gives any.
    std::vector<std::string> labels;
    std::string labelsFile; ///< For messages.
    /// Empty keeps all.
    std::vector<std::string> keepLabels;
    std::optional<float> threshold;
    /// In its place for single labels.
    std::vector<std::pair<std::string, float>> thresholds;
    std::optional<float> iouThreshold;
    std::optional<bool> suppressesAcrossClasses;
    /// The most objects, or classes, from one item.
    std::optional<int> maxDetections;
};

/// DecodeSettings::decoder alone.
std::string decoderOf(const Settings &settings);
/// Reads the labels file too. Throws if a setting makes no sense.
DecodeSettings readDecodeSettings(const Settings &settings);

/// The lowest score of a candidate, where objects need `threshold`.
inline float candidateThreshold(float threshold)
{
    return std::clamp(threshold / 4, std::min(threshold, 0.1f), threshold);
}

struct Glimpse {
    Box box;
    /// Its score over its threshold.
    float closeness = 0;
};

/// How the results of a frame's tiles become the frame's.
struct StitchRules {
    float iouThreshold = 1;
    bool suppressesAcrossClasses = false;
    /// Only what the user has stated: a family's default is for one tile.
    size_t mostObjects = SIZE_MAX;
    bool listsByRow = false;
    /// Whether masks cover the picture, with one object for each class.
    bool joinsMaps = false;
};

struct DecoderFamily {
    const char *name;
    const char *description;
};

/// In a fixed order that only grows at the end: it numbers the values of a property.
std::vector<DecoderFamily> decoderFamilies();

/// One thread at a time.
class Decoder {
public:
    /// Throws if the family does not fit the outputs, or the labels do not fit the model.
    Decoder(const ModelDescription &model, const DecodeSettings &settings);
    ~Decoder();

    /// The name of the family in use.
    std::string_view family() const;
    /// What it takes for the settings that are left open, and why.
    const Settings &defaults() const;
    /// One for each class, and empty for a class that has none.
    const std::vector<std::string> &labels() const;
    /// Those that its objects can have, after keep-labels. A classifier has none.
    std::vector<std::string> objectLabels() const;
    /// False for a family that classifies, measures, or leaves the outputs as they are.
    bool findsObjects() const;
    /// Whether it tells where things are, by objects or by a matte.
    bool locates() const;
    /// The lowest score that it reports.
    float threshold() const;
    /// Whether a class that it has reported has passed a threshold, or else is likelier than not.
    bool isSureOf(const Classification &kind) const;
    /// Throws if its results are about one picture as a whole, and so cannot be joined.
    StitchRules stitchRules() const;

    /// Adds one item's findings to `results`: on the object `parentId` or as its children if the
    /// item is a crop, else on the frame. `outputs` fit the types that the constructor was told.
    /// Throws if they hold what the family's cannot.
    void decode(std::span<const Tensor> outputs, const Mapping &mapping,
                std::optional<int> parentId, Results &results);
    /// The same for a Stitcher. It needs every piece of the best objects, however few are wanted.
    void decodePieces(std::span<const Tensor> outputs, const Mapping &mapping, Results &results);
    /// After decode() of the same outputs, which are not a crop's: adds the boxes that fell short
    /// of their threshold to Results::candidates.
    void addCandidates(std::span<const Tensor> outputs, const Mapping &mapping, Results &results);
    /// In input pixels, the best boxes that score at least `share` of their threshold, without
    /// those that are part of a better one. It makes no masks, and so is quick.
    std::vector<Glimpse> glimpses(std::span<const Tensor> outputs, const Mapping &mapping,
                                  float share);

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace onnxinfer::vision
