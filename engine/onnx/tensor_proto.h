// ONNX's TensorProto, to and from Tensor.
#pragma once

#include "engine/base/tensor.h"

#include <filesystem>

namespace onnx {
class TensorProto;
}

namespace onnxinfer::importer {

/// Throws, naming the type, for one that the engine does not have.
DataType dataTypeFromOnnx(int64_t code);
int onnxCodeOf(DataType type);

/// External data is looked for in `folder`, and nowhere else.
Tensor readTensor(const onnx::TensorProto &proto, const std::filesystem::path &folder);
void writeTensor(const Tensor &tensor, const std::string &name, onnx::TensorProto &proto);

/// For files that hold one serialised TensorProto.
Tensor parseTensor(const std::string &contents, const std::filesystem::path &folder);
std::string serialiseTensor(const Tensor &tensor, const std::string &name);

} // namespace onnxinfer::importer
