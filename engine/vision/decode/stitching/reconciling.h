// Weighing what the tiles found against what the look at the whole area found.
#pragma once

#include "engine/vision/decode/stitching/joining.h"

namespace onnxinfer::vision::stitching {

/// The tiles know better about small objects, and the `whole` look about those that no tile holds.
/// Returns each object once.
std::vector<Joined> reconcile(std::vector<Joined> ofTiles, std::span<const Piece> ofWhole,
                              const Look &whole);

} // namespace onnxinfer::vision::stitching
