// The cells of a layer that a change calls for.
#pragma once

#include "accelerators/cpu/cells.h"
#include "engine/runtime/accelerator.h"

namespace onnxinfer::cpu {

class Area {
public:
    /// For each block, the pixels that follow it. Empty if none do.
    struct Followers {
        std::vector<Interval> down;
        std::vector<Interval> across;

        bool operator==(const Followers &) const = default;
    };

    /// Layers for which this is equal can share an area.
    struct Grid {
        /// In pixels: of the layer, and of one cell.
        int64_t height;
        int64_t width;
        int side;
        /// For each of a change's masks.
        std::vector<Followers> followers;

        bool operator==(const Grid &) const = default;
    };

    explicit Area(Grid grid);

    const Grid &grid() const { return grid_; }
    void select(const Change &change);
    const Cells &cells() const { return cells_; }
    /// Of all the cells that there are.
    double share() const { return double(cells_.count()) / double(rows_ * columns_); }

private:
    using Bits = std::span<uint64_t>;

    Interval cellsOver(Interval pixels) const;
    Bits row(int64_t y) { return Bits(bits_).subspan(y * words_, words_); }
    void markBlocks(const BlockMask &blocks, const Followers &followers);
    void markRefreshed(double from, double to);

    Grid grid_;
    int64_t rows_;
    int64_t columns_;
    /// In a row, which ends with a bit that stays clear.
    int64_t words_;
    /// A spare row comes after the last.
    std::vector<uint64_t> bits_;
    Cells cells_;
};

} // namespace onnxinfer::cpu
