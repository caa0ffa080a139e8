// Whether two ways to prepare pictures give a model's user other results.
#pragma once

#include "engine/vision/convert/converter.h"
#include "engine/vision/decode/evidence/behaviour.h"

namespace onnxinfer::vision {

struct TrialRuns {
    std::vector<TrialRun> runs;
    /// How their pictures were prepared.
    Preprocessing steps;
};

/// Whether `other`'s outputs are further from `chosen`'s than a small part of what another picture
/// would move them. With `arePictures`, their pixels are compared, whatever range each is in.
bool differ(const ModelDescription &model, const TrialRuns &chosen, const TrialRuns &other,
            bool arePictures);

} // namespace onnxinfer::vision
