// What exporters write into a model's metadata.
#pragma once

#include "engine/vision/profile.h"

namespace onnxinfer::vision {

/// The classes' names, from a Python or JSON list or dictionary. Empty if there are none to read.
std::vector<std::string> labelsFromMetadata(const ModelFacts &facts);

/// How to convert pictures, from Ultralytics' `imgsz` and ONNX's own `Image.` keys.
Settings inputSettingsFromMetadata(const ModelProfile &profile);

} // namespace onnxinfer::vision
