// The half of decoding that an application's own decoder leaves to us.
#pragma once

#include "engine/vision/decode/decoder.h"

#include <functional>

namespace onnxinfer::vision {

/// Names, filters and suppresses what such a decoder found, and moves it to the frame. It does
/// only what the settings ask for: there is no threshold, suppression or limit by default.
class CustomFinisher {
public:
    /// Throws if keep-labels has a name that the user's labels lack.
    CustomFinisher(const ModelDescription &model, DecodeSettings settings,
                   std::function<void(const std::string &)> warn);

    /// As Decoder::decode(), for what was `found` in the input's pixels, with classes best first.
    /// A Stitcher gets all objects, and applies the limit itself.
    void finish(Results found, const Mapping &mapping, std::optional<int> parentId,
                Results &results, bool isForStitcher = false);
    StitchRules stitchRules() const;

private:
    void name(Classification &kind) const;
    bool isKept(const Classification &kind);
    float thresholdOf(const Classification &kind) const;
    void addObjects(std::vector<Object> objects, const Mapping &mapping,
                    std::optional<int> parentId, size_t most, Results &results);

    std::string modelName_;
    DecodeSettings settings_;
    size_t limit_;
    /// Empty once it has been used.
    std::function<void(const std::string &)> warn_;
};

} // namespace onnxinfer::vision
