// From the pieces that tiles show to the objects that they are of.
#pragma once

#include "engine/vision/decode/stitching/piece.h"

#include <span>

namespace onnxinfer::vision::stitching {

/// How much of an object the tiles have seen.
enum class Seen : uint8_t {
    InOneTile,
    InPieces,
    /// It runs into a seam, and no piece goes on from there.
    InPart,
};

struct Joined {
    Object object;
    int kind = 0;
    Seen seen = Seen::InOneTile;
    /// It is a single piece, which does not just come near a seam but ends on it.
    bool isStump = false;
};

/// Pieces of one look never become one object. They lie in `area`.
std::vector<Joined> joinPieces(std::span<const Piece> pieces, const Extent &area);

/// Of a mask that is joined, as many as a 4K frame has pixels.
constexpr size_t kMostMaskCells = size_t{1} << 23;

/// All that belongs to any of them, as finely as the finest if `mostCells` allow. Nothing if their
/// limits are all empty.
std::optional<Mask> joinMasks(std::span<const Mask> masks, size_t mostCells = kMostMaskCells);

} // namespace onnxinfer::vision::stitching
