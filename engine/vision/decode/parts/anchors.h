// The boxes that a detector's offsets start from.
#pragma once

#include "engine/vision/decode/parts/grid.h"

namespace onnxinfer::vision {

/// In input pixels.
struct AnchorSize {
    float width = 0;
    float height = 0;
    /// Above 1, a cell has this many across and down, evenly from its corner.
    int density = 1;
};

/// A grid with the same anchors in each cell.
struct AnchorLevel {
    Grid grid;
    std::vector<AnchorSize> sizes;
};

struct Anchor {
    Point centre;
    AnchorSize size;
};

/// The sizes of the head key `anchors`, at the key `strides` or else at 8, 16, 32 and so on.
std::vector<AnchorLevel> anchorLevels(const ModelDescription &model, const Settings &settings);
int64_t anchorCount(std::span<const AnchorLevel> levels);

/// Level by level, cell by cell and then size by size, as in an SSD. Also reads the head keys
/// `cell-offset`, `anchor-spacing` and `anchor-clip`.
std::vector<Anchor> placeAnchors(const ModelDescription &model, const Settings &settings);

} // namespace onnxinfer::vision
