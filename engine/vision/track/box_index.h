// Finding the boxes that are most like a given one, without looking at all of them.
#pragma once

#include "engine/vision/results/results.h"

#include <array>
#include <span>

namespace onnxinfer::vision {

/// A k-d tree over the boxes' centres and sides. Among equal boxes, the objects with the closest
/// ids are the most alike, so that a pile of them does not all find the same few.
class BoxIndex {
public:
    explicit BoxIndex(std::span<const Object *const> objects);

    /// The places in `objects`, in order, of the `most` that are most like `wanted` among those
    /// whose centres are within `reach` of its own. The search takes a bounded number of steps,
    /// and settles for the best that it has met by then.
    std::vector<int> mostLike(const Object &wanted, double reach, size_t most) const;

private:
    enum Axis : uint8_t { X, Y, LogLongSide, LogShortSide, Id, Axes };
    using Point = std::array<double, Axes>;

    struct Entry {
        Point point;
        int place;
    };

    /// Some neighbours in `entries_`, and their bounds.
    struct Cell {
        size_t begin, end;
        Point lowest, highest;
        /// In `cells_`, where the second half follows it. 0 for a cell that is not divided.
        size_t firstHalf = 0;
    };

    class Search;

    static Point pointOf(const Object &object);
    /// Pixels for a unit of each axis.
    static Point weightsAt(const Point &point);
    Cell cellOf(size_t begin, size_t end) const;
    void divide(size_t cell);

    std::vector<Entry> entries_;
    std::vector<Cell> cells_;
};

} // namespace onnxinfer::vision
