// A gst-launch line for a model.
#pragma once

#include "engine/onnx/model.h"

namespace onnxinfer::tools {

/// For a shell. `inputs` and `outputs` are the concrete types that the model was planned for.
std::string launchLine(const Model &model, TypeList inputs, std::span<const TensorInfo> outputs);

} // namespace onnxinfer::tools
