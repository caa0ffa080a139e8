// The half of decoding that an application's own decoder leaves to us.
#pragma once

#include "engine/vision/decoder.h"

namespace onnxinfer::vision {

/// Names, filters and suppresses what such a decoder found, and moves it to the frame. It does
/// only what the settings ask for: there is no threshold, suppression or limit by default.
class CustomFinisher {
public:
    /// Throws if keep-labels has a name that the user's labels lack.
    CustomFinisher(const ModelDescription &model, DecodeSettings settings);

    /// As Decoder::decode(), for what was `found` in the input's pixels.
    void finish(Results found, const Mapping &mapping, std::optional<int> parentId,
                Results &results) const;

private:
    void name(Classification &kind) const;
    bool isWanted(const Classification &kind) const;
    void addObjects(std::vector<Object> objects, const Mapping &mapping,
                    std::optional<int> parentId, Results &results) const;

    std::string modelName_;
    DecodeSettings settings_;
    size_t limit_;
};

} // namespace onnxinfer::vision
