// Finding the boxes that touch a given one, without looking at all of them.
#pragma once

#include "engine/vision/decode/stitching/piece.h"

#include <algorithm>
#include <cmath>

namespace onnxinfer::vision::stitching {

class ExtentGrid {
public:
    /// For about `count` extents, which lie mostly in `area`.
    ExtentGrid(const Extent &area, size_t count)
        : area_(area), side_(std::clamp(int(std::sqrt(count)), 1, kLongestSide)),
          cells_(size_t(side_) * side_)
    {
    }

    /// They are numbered from 0.
    void add(const Extent &extent)
    {
        forEachCell(extent, [&](int cell) { cells_[cell].push_back(int(extents_.size())); });
        extents_.push_back(extent);
    }

    std::vector<int> touching(const Extent &extent) const
    {
        std::vector<int> found;
        forEachCell(extent, [&](int cell) {
            for (const int index : cells_[cell]) {
                if (!extent.touches(extents_[index]))
                    continue;
                // They may meet in many cells, and count in the first.
                const auto [x, y] = (extent & extents_[index]).low;
                if (cell == placeOf(y, 1) * side_ + placeOf(x, 0))
                    found.push_back(index);
            }
        });
        return found;
    }

private:
    static constexpr int kLongestSide = 64;

    int placeOf(float position, int axis) const
    {
        const float share = (position - area_.low[axis]) / area_.length(axis);
        return int(std::clamp(share * float(side_), 0.0f, float(side_ - 1)));
    }

    void forEachCell(const Extent &extent, const auto &visit) const
    {
        const int left = placeOf(extent.low[0], 0);
        const int right = placeOf(extent.high[0], 0);
        const int bottom = placeOf(extent.high[1], 1);
        for (int row = placeOf(extent.low[1], 1); row <= bottom; ++row) {
            for (int column = left; column <= right; ++column)
                visit(row * side_ + column);
        }
    }

    Extent area_;
    int side_;
    std::vector<std::vector<int>> cells_;
    std::vector<Extent> extents_;
};

} // namespace onnxinfer::vision::stitching
