// The table of families, and choosing one for a model.
#pragma once

#include "engine/vision/decoders/family.h"

namespace onnxinfer::vision {

struct FamilyMatch {
    /// As the head has specialised it.
    Family family;
    std::unique_ptr<Head> head;
};

/// The family called `name`, or for "auto" the only one that fits. Throws with a diagnosis if the
/// model's outputs do not fit.
FamilyMatch chooseFamily(const ModelDescription &model, std::string_view name);

} // namespace onnxinfer::vision
