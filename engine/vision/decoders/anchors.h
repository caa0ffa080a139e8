// The boxes that a detector's offsets start from.
#pragma once

#include "engine/vision/decoders/grid.h"

namespace onnxinfer::vision {

/// In input pixels.
struct AnchorSize {
    float width = 0;
    float height = 0;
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

/// By the head key `anchors`: "10x13,16x30;30,61" has two levels, and the second's are square.
std::vector<std::vector<AnchorSize>> statedAnchorSizes(const Settings &settings);

/// Those with the key `strides`, or else with 8, 16, 32 and so on.
std::vector<AnchorLevel> anchorLevels(const ModelDescription &model, const Settings &settings);
int64_t anchorCount(std::span<const AnchorLevel> levels);

/// Level by level, cell by cell and then size by size, as in an SSD. Also reads the head keys
/// `cell-offset`, `anchor-spacing` and `anchor-clip`.
std::vector<Anchor> placeAnchors(const ModelDescription &model, const Settings &settings);

} // namespace onnxinfer::vision
