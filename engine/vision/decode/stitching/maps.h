// Joining what covers whole tiles: semantic masks and mattes.
#pragma once

#include "engine/vision/decode/stitching/stitcher.h"

#include <span>

namespace onnxinfer::vision::stitching {

/// One mask for the frame and one object for each class, whose score is its share of `area`. Each
/// pixel goes by the tile in which it lies deepest. `tiles` are all of them, row by row.
Results joinMaps(std::span<const Stitcher::Decoded> tiles, const Rect &area);

} // namespace onnxinfer::vision::stitching
