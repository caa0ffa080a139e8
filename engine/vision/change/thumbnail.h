// A frame's mean levels under each small square of the tensor that it would become.
#pragma once

#include "engine/base/block_mask.h"
#include "engine/vision/convert/placement.h"

namespace onnxinfer::vision {

/// It reads the frame's own components, with no conversion of colours. Its rows follow the frame's.
class Thumbnail {
public:
    /// Of a square, in the tensor's pixels.
    static constexpr int kSide = BlockMask::kSide / 2;

    /// For frames of this one's size and format.
    Thumbnail(const Frame &frame, const convert::Placement &placement);

    int components() const { return int(components_.size()); }
    int columns() const { return int(components_[0].columns.size()); }
    int rows() const { return int(components_[0].rows.size()); }
    /// The block of the tensor that a square lies in: its column and its row.
    std::pair<int, int> blockOf(int column, int row) const;

    /// [component][row][column], from 0 to 255.
    void take(const Frame &frame, std::span<float> levels);

private:
    struct Samples {
        int first;
        int count;
    };

    /// Under each square.
    struct Layout {
        std::vector<Samples> columns;
        std::vector<Samples> rows;
        /// Under a whole row of squares.
        Samples all;
    };

    static std::vector<Samples> samplesAlong(const convert::Axis &axis, int subsampling);

    std::vector<Layout> components_;
    int firstColumn_;
    int firstRow_;
    bool transposed_;
    std::vector<uint32_t> sums_;
    std::vector<uint32_t> runningSums_;
};

} // namespace onnxinfer::vision
