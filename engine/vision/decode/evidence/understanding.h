// Settling how a model wants its pictures, by evidence, or saying what stays in doubt.
#pragma once

#include "engine/vision/convert/input_settings.h"
#include "engine/vision/decode/decoder.h"

namespace onnxinfer::vision {

/// `model`'s profile has the user's properties among its settings. If the outputs go to the
/// application, or no family fits them, nothing is tried and nothing is in doubt. It leaves the
/// result's profile for the caller to set.
ModelSettings understand(const ModelDescription &model, bool isDecoded);

} // namespace onnxinfer::vision
