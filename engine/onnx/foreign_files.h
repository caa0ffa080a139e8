// Telling users what they have, when it is not an ONNX model.
#pragma once

#include <string_view>

namespace onnxinfer::importer {

/// What a file that did not parse seems to be, and what to do about it.
std::string_view explainForeignFile(std::string_view contents);

} // namespace onnxinfer::importer
