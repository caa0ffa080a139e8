// A gst-launch line for a model.
#pragma once

#include "engine/onnx/model.h"

namespace onnxinfer::tools {

/// The family that tensordecode would choose for these concrete types, if any.
std::optional<std::string_view> decoderFor(const Model &model, TypeList inputs,
                                           std::span<const TensorInfo> outputs);

/// For a shell. `inputs` and `outputs` are the concrete types that the model was planned for.
std::string launchLine(const Model &model, TypeList inputs, std::span<const TensorInfo> outputs);

} // namespace onnxinfer::tools
