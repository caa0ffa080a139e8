// The table of families, and choosing one for a model.
#pragma once

#include "engine/vision/decode/family.h"
#include "engine/vision/decode/parts/rearranged.h"

namespace onnxinfer::vision {

std::span<const Family *const> allFamilies();

struct FamilyMatch {
    /// As the head has specialised it.
    Family family;
    std::unique_ptr<Head> head;
    /// Set if the head reads these in place of the model's outputs.
    std::optional<JoinedOutputs> joined;

    Evidence evidence() const;
};

/// Every family that can read the outputs, as they are or rearranged, and is not specialised yet.
/// The strongest evidence comes first.
std::vector<FamilyMatch> familiesThatCanRead(const ModelDescription &model);

/// The family called `name`, or for "auto" the only one that fits. Throws with a diagnosis if the
/// model's outputs do not fit.
FamilyMatch chooseFamily(const ModelDescription &model, std::string_view name);

/// With the size for a model that takes any.
Settings inputSettingsOf(const FamilyMatch &match, const ModelDescription &model);

} // namespace onnxinfer::vision
