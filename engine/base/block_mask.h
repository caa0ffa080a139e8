// Which parts of a picture in a tensor have changed.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

namespace onnxinfer {

class BlockMask {
public:
    /// Of a block, in pixels.
    static constexpr int kSide = 8;

    static int blocksOver(int pixels) { return (pixels + kSide - 1) / kSide; }

    BlockMask() = default;
    /// For a picture of this size.
    BlockMask(int width, int height, bool isMarked = false)
        : columns_(blocksOver(width)), rows_(blocksOver(height)),
          marks_(size_t(columns_) * rows_, isMarked ? 1 : 0)
    {
    }

    int columns() const { return columns_; }
    int rows() const { return rows_; }
    /// 1 for each block that is marked.
    std::span<const uint8_t> row(int y) const
    {
        return std::span(marks_).subspan(size_t(y) * columns_, columns_);
    }
    bool isEmpty() const { return std::ranges::find(marks_, 1) == marks_.end(); }

    void mark(int x, int y) { marks_[size_t(y) * columns_ + x] = 1; }
    void clear() { std::ranges::fill(marks_, 0); }

private:
    int columns_ = 0;
    int rows_ = 0;
    std::vector<uint8_t> marks_;
};

} // namespace onnxinfer
