// What to tell someone whose model no family is known to fit.
#pragma once

#include "engine/vision/decode/decoder.h"

namespace onnxinfer::vision {

/// Whole sentences: the nearest families, what does not fit them, and the keys to try.
std::string adviceOnFamily(const ModelDescription &model);

} // namespace onnxinfer::vision
