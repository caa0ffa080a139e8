// Walking several tensors together, as blocks of rows that a team shares.
#pragma once

#include "accelerators/cpu/kernel.h"
#include "accelerators/cpu/vector_math.h"

namespace onnxinfer::cpu {

template <size_t N>
class StridedLoop {
public:
    /// Where a block lies in one operand, in elements.
    struct Block {
        int64_t offset;
        int64_t pitch;
        int64_t step;
    };

    /// `shape` is not empty of elements.
    StridedLoop(Shape shape, std::array<Strides, N> strides)
        : shape_(std::move(shape)), strides_(std::move(strides))
    {
        coalesce(shape_, strides_);
        if (shape_.size() == 1)
            insertUnitAxis(0);
    }

    /// For loops that cannot step through a row by more than one element: such rows become columns.
    StridedLoop withContiguousRows() &&
    {
        const auto skips = [](const Strides &strides) { return strides.back() > 1; };
        if (std::ranges::any_of(strides_, skips))
            insertUnitAxis(shape_.size());
        return std::move(*this);
    }

    /// Calls task(blocks, extent) for parts that cover the shape.
    template <typename Task>
    void run(Team &team, const Task &task) const
    {
        const int64_t columns = shape_.back();
        const int64_t rows = shape_.end()[-2];
        const int64_t width = std::min(columns, kWidestBlock);
        const int64_t strips = divideRoundingUp(columns, width);
        const int64_t allRows = elementCount(shape_) / columns;
        // An item is one row of one strip of columns.
        forEachRange(team, strips * allRows, width, [&](int64_t item, int64_t end, int /*slot*/) {
            while (item < end) {
                const int64_t column = item / allRows * width;
                const Extent extent{std::min(end - item, rows - item % rows),
                                    std::min(width, columns - column)};
                task(blocksAt(item % allRows, column), extent);
                item += extent.rows;
            }
        });
    }

private:
    static constexpr int64_t kWidestBlock = 4096;

    void insertUnitAxis(size_t axis)
    {
        shape_.insert(shape_.begin() + axis, 1);
        for (Strides &strides : strides_)
            strides.insert(strides.begin() + axis, 1);
    }

    std::array<Block, N> blocksAt(int64_t row, int64_t column) const
    {
        std::array<Block, N> blocks;
        for (size_t n = 0; n < N; ++n)
            blocks[n] = {column * strides_[n].back(), strides_[n].end()[-2], strides_[n].back()};
        for (size_t axis = shape_.size() - 1; axis-- > 0; row /= shape_[axis]) {
            for (size_t n = 0; n < N; ++n)
                blocks[n].offset += row % shape_[axis] * strides_[n][axis];
        }
        return blocks;
    }

    Shape shape_;
    std::array<Strides, N> strides_;
};

} // namespace onnxinfer::cpu
