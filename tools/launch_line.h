// Launch lines to paste into a shell.
#pragma once

#include "engine/onnx/model.h"
#include "engine/settings/settings.h"

namespace onnxinfer::tools {

/// Each of the `stated` settings becomes a property of its element. `decoder` is empty if none
/// fits.
std::string videoLaunchLine(const OnnxModel &model, const Settings &stated,
                            std::string_view decoder);

std::string soundLaunchLine(const OnnxModel &model, const Settings &stated,
                            std::string_view decoder);

/// From a file of `inputs`, back to back.
std::string tensorLaunchLine(const OnnxModel &model, const Settings &stated, TypeList inputs);

} // namespace onnxinfer::tools
