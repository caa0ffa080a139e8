// The places where something is about to be found.
#pragma once

#include "engine/vision/decode/decoder.h"

namespace onnxinfer::vision {

/// Whoever is barely found depends on all that lies around, so reuse would find them late. Every
/// scene has near misses that never come to anything, but only a newcomer's scores keep rising.
class Watchlist {
public:
    static constexpr float kLeastCloseness = 0.2f;

    /// For each frame that was computed.
    void update(std::span<const Glimpse> glimpses);
    /// Those that have lately come closer than ever. The more watching has cost, the closer they
    /// must be.
    std::vector<Box> boxes() const;
    /// What was found in the last of those frames.
    const std::vector<Box> &found() const { return found_; }
    /// What watching them has added to a frame, in full runs.
    void charge(double work) { spent_ += work; }

private:
    struct Entry {
        Glimpse latest;
        float record = 0;
        int framesToWatch = 0;
        int framesAbsent = 0;
    };

    std::vector<Entry> entries_;
    std::vector<Box> found_;
    bool hasBegun_ = false;
    double spent_ = 0;
};

} // namespace onnxinfer::vision
