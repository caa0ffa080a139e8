// What exporters write into a model's metadata.
#pragma once

#include "engine/settings/profile.h"

namespace onnxinfer {

/// From a Python or JSON list, a tuple, or one number. Empty for anything else.
std::vector<int> integersIn(std::string_view text);

/// From a Python or JSON list of names, or a dictionary from numbers to names. Empty otherwise.
std::vector<std::string> namesInLiteral(std::string_view text);

/// The classes' names, from a Python or JSON list or dictionary. Empty if there are none to read.
std::vector<std::string> labelsFromMetadata(const ModelFacts &facts);

/// How to convert pictures, from Ultralytics' `imgsz` and ONNX's own `Image.` keys.
Settings inputSettingsFromMetadata(const ModelProfile &profile);

} // namespace onnxinfer
