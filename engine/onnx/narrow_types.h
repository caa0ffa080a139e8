// Element types that the engine does not have, but whose values a wider one holds exactly.
#pragma once

#include "engine/onnx/source.h"

#include <filesystem>

namespace onnx {
class TensorProto;
}

namespace onnxinfer::importer {

/// bfloat16, the 8- and 4-bit floats, and the 4- and 2-bit integers, by ONNX's code.
bool isNarrowType(int code);

/// As float32, int8 or uint8.
Tensor readWidened(const onnx::TensorProto &proto, const std::filesystem::path &folder);

/// Whether the node's result is the same for a widened input. A QuantizeLinear's is not: it
/// saturates to the type of its zero point.
bool takesWidened(const SourceNode &node);

} // namespace onnxinfer::importer
