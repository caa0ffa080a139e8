// Cutting a picture into Winograd's tiles, and those into blocks for the threads.
#pragma once

#include "accelerators/cpu/conv/shared.h"
#include "accelerators/cpu/winograd/loops.h"

namespace onnxinfer::cpu::winograd {

/// At stride 1. More only crowd the cache, and fewer do not pay for fetching the weights again.
constexpr int64_t kBlockTiles = 24;

/// Of [N, height, width, C].
inline int64_t tilesOf(const Shape &output)
{
    return output[0] * divideRoundingUp(output[1], kTileSide) *
           divideRoundingUp(output[2], kTileSide);
}

/// Whether it is 3x3, with one stride of 1 or 2 and no dilation.
inline bool hasScheme(const ops::Window &window)
{
    const auto isPlain3 = [&](const ops::WindowAxis &axis) {
        return axis.size == 3 && axis.dilation == 1 && axis.stride <= 2 &&
               axis.stride == window[0].stride;
    };
    return window.size() == 2 && std::ranges::all_of(window, isPlain3);
}

/// All of a layer's tiles, or some.
class Tiling {
public:
    /// `channels` are those that one of the `panels` reads.
    Tiling(const Shape &output, int64_t stride, int64_t channels, int64_t panels, int threads)
        : across_(divideRoundingUp(output[2], kTileSide)),
          down_(divideRoundingUp(output[1], kTileSide)), stride_(stride), panels_(panels),
          tileWork_(kWeightPoints * channels * output[3]), threads_(threads)
    {
        cut(tilesOf(output), INT64_MAX);
    }

    /// Only `tiles`, which must outlive it, in blocks that are no larger than this one's.
    Tiling limitedTo(const Cells &tiles, int threads) const
    {
        Tiling some = *this;
        some.chosen_ = &tiles;
        some.threads_ = threads;
        some.cut(tiles.count(), mostBlockTiles());
        return some;
    }

    int64_t mostBlockTiles() const { return divideRoundingUp(tiles_, blocks_); }

    /// Calls task(tiles, panels, slot).
    template <typename Task>
    void forEachBlock(Team &team, const Task &task) const
    {
        team.forEach(blocks_ * filterParts_, [&](int64_t index, int slot) {
            task(evenPart(tiles_, blocks_, index / filterParts_),
                 evenPart(panels_, filterParts_, index % filterParts_), slot);
        });
    }

    /// Calls visit(image, row) for the tiles that lie side by side, placed as in the output.
    template <typename Visit>
    void forEachRow(Range tiles, const Visit &visit) const
    {
        if (chosen_)
            return chosen_->forEachRun(tiles, [&](const Cells::Run &run) {
                visit(0, TileRow{run.row * kTileSide, run.columns.first * kTileSide,
                                 run.columns.count, run.place});
            });
        for (int64_t tile = tiles.first; tile < tiles.end();) {
            const int64_t row = tile / across_;
            const int64_t count = std::min(tiles.end(), (row + 1) * across_) - tile;
            visit(row / down_, TileRow{row % down_ * kTileSide, tile % across_ * kTileSide, count,
                                       tile - tiles.first});
            tile += count;
        }
    }

private:
    void cut(int64_t tiles, int64_t mostInBlock)
    {
        tiles_ = tiles;
        blocks_ = std::max((tiles * stride_ + kBlockTiles / 2) / kBlockTiles,
                           (tiles - 1) / mostInBlock + 1);
        filterParts_ = 1;
        const int64_t tasks = tasksFor(tiles * tileWork_, threads_);
        // Each part of the filters transforms the input again, and each block reads all weights.
        if (blocks_ < std::min<int64_t>(tasks, threads_) && panels_ >= threads_)
            filterParts_ = divideRoundingUp(threads_, blocks_);
        else if (tasks > 1)
            blocks_ = std::min(roundUp(blocks_, threads_), tiles);
    }

    // In tiles.
    int64_t across_;
    int64_t down_;
    int64_t stride_;
    int64_t panels_;
    int64_t tileWork_;
    int threads_;
    /// Null for all.
    const Cells *chosen_ = nullptr;
    int64_t tiles_ = 0;
    int64_t blocks_ = 1;
    int64_t filterParts_ = 1;
};

} // namespace onnxinfer::cpu::winograd
