// The results of a frame's tiles -> those of the frame.
#pragma once

#include "engine/vision/decode/decoder.h"

namespace onnxinfer::vision {

/// For one frame. The order in which its looks come does not matter.
class Stitcher {
public:
    /// `area` is cut into `tileCount` tiles.
    Stitcher(const Rect &area, int tileCount) : area_(area), tileCount_(tileCount) {}

    /// Where to decode a tile, or the whole area. It lasts until the next call.
    Results &add(const Mapping &mapping);
    /// Whether every tile has come, and the whole area too.
    bool isComplete() const { return std::ssize(looks_) > tileCount_; }
    /// Those that have come.
    std::vector<Box> tiles() const;

    /// Adds each object once, and each candidate that is none of them. Where tiles are missing,
    /// what is cut by a seam is left out.
    void finish(const StitchRules &rules, Results &results) &&;

    struct Decoded {
        Mapping mapping;
        Results results;
    };

private:
    Rect area_;
    int tileCount_;
    std::vector<Decoded> looks_;
};

} // namespace onnxinfer::vision
