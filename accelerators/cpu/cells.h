// Some of the cells of a grid: a layer's pixels, or tiles of them.
#pragma once

#include "accelerators/cpu/range.h"

#include <algorithm>
#include <span>
#include <vector>

namespace onnxinfer::cpu {

/// They are numbered row by row, so that a Range names a share of them.
class Cells {
public:
    /// Cells that lie side by side.
    struct Run {
        int64_t row;
        Range columns;
        /// The first one's number.
        int64_t place;
    };

    int64_t count() const { return count_; }
    std::span<const Run> runs() const { return runs_; }

    void clear()
    {
        runs_.clear();
        count_ = 0;
    }
    /// After all that it has.
    void add(int64_t row, Range columns)
    {
        runs_.push_back({row, columns, count_});
        count_ += columns.count;
    }

    /// Calls visit(run) for those of `part`, with places counted from its start.
    template <typename Visit>
    void forEachRun(Range part, const Visit &visit) const
    {
        auto run = std::ranges::upper_bound(runs_, part.first, {}, &Run::place);
        for (int64_t next = part.first; next < part.end(); ++run) {
            const auto &[row, columns, place] = run[-1];
            const int64_t count = std::min(place + columns.count, part.end()) - next;
            visit(Run{row, {columns.first + next - place, count}, next - part.first});
            next += count;
        }
    }

private:
    std::vector<Run> runs_;
    int64_t count_ = 0;
};

} // namespace onnxinfer::cpu
