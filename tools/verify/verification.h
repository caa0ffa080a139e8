// Holding a model on a device, or in 16 bits, against the CPU's float32.
#pragma once

#include "tools/options.h"
#include "tools/output.h"

namespace onnxinfer::tools {

/// The report that docs/devices.md describes. `files` are none, a picture, or a tensor for each
/// input. Throws an Error if the model or they are at fault, but never for the device.
Json verification(const Providers &providers, const ModelOptions &options,
                  std::span<const std::filesystem::path> files,
                  const std::function<void(std::string_view task, double done)> &progress = {});

} // namespace onnxinfer::tools
