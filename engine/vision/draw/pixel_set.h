// Which of a canvas's pixels something covers.
#pragma once

#include "engine/vision/geometry.h"

#include <vector>

namespace onnxinfer::drawing {

/// A bit for each pixel, so that a question costs the same however many rectangles were added.
/// What lies outside the canvas is never in it.
class PixelSet {
public:
    /// Empties it, and keeps its memory.
    void reset(int width, int height);

    void add(const vision::Rect &area);
    void remove(const vision::Rect &area);

    bool touches(const vision::Rect &area) const;
    int64_t countIn(const vision::Rect &area) const;

private:
    /// Calls `visit(index, bits)` for the words of `area`, until one call returns true.
    template <typename Visit>
    bool anyWord(const vision::Rect &area, Visit visit) const;

    int width_ = 0;
    int height_ = 0;
    /// Strips of 64 columns, each from the top down, since most rectangles lie in one or two.
    std::vector<uint64_t> words_;
};

} // namespace onnxinfer::drawing
