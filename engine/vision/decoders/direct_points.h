// Keypoints that a model gives without a map: as coordinates, or as scores along each axis.
#pragma once

#include "engine/vision/decoders/family.h"

namespace onnxinfer::vision {

/// Null if the outputs are neither.
std::unique_ptr<Head> matchDirectPoints(const ModelDescription &model);

} // namespace onnxinfer::vision
