// Tensors as NumPy's .npy files and as ONNX's TensorProto .pb files.
#pragma once

#include "engine/base/tensor.h"

#include <filesystem>

namespace onnxinfer::tools {

enum class TensorFormat : uint8_t { Npy, Pb };

/// The contents tell the format.
Tensor readTensorFile(const std::filesystem::path &file);

/// Adds the format's suffix to `stem`, and returns that path.
std::filesystem::path writeTensorFile(std::filesystem::path stem, TensorFormat format,
                                      const Tensor &tensor, const std::string &name);

} // namespace onnxinfer::tools
