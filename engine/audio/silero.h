// Silero's detector of speech, whose file says nothing of how it is used.
#pragma once

#include "engine/settings/profile.h"

namespace onnxinfer::audio {

/// If the model is one, adds its sound, its state and its class to the profile.
void recogniseSilero(ModelProfile &profile, std::span<const TensorInfo> outputs);

bool isSilero(const ModelProfile &profile);

/// `settings`, which lie over those that were `implied` for it. Throws if they differ in a way that
/// would only spoil its results.
Settings settingsOfSilero(const Settings &settings, const Settings &implied);

} // namespace onnxinfer::audio
