// The outputs of a detector that has some for each stride.
#pragma once

#include "engine/vision/decode/parts/grid.h"
#include "engine/vision/decode/parts/table.h"

namespace onnxinfer::vision {

struct Level {
    Grid grid;
    /// In the model's order. Each has the same number of rows for each cell.
    std::vector<Matrix> parts;

    int anchors() const { return int(parts[0].rows / grid.count()); }
};

/// Finest first. Empty unless all outputs are rows [1,cells,N] with one or two for each cell, or
/// all are maps [1,N,H,W], or all [1,H,W,N].
std::vector<Level> levelsOf(const ModelDescription &model);

} // namespace onnxinfer::vision
