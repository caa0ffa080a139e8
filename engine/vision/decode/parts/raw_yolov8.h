// A YOLOv8 without its last steps, as it is exported for NPUs: maps for each stride.
#pragma once

#include "engine/vision/decode/family.h"

namespace onnxinfer::vision {

/// Null unless the outputs are such maps, with keypoints or without as `hasPoints` says.
std::unique_ptr<Head> matchRawYolov8(const ModelDescription &model, bool hasPoints);

} // namespace onnxinfer::vision
