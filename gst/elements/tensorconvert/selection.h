// Which frames, and which tracks in them, the model is to look at.
#pragma once

#include "engine/vision/results/results.h"
#include "gst/elements/properties.h"

#include <map>

namespace onnxinfer::gst {

class FrameSelector {
public:
    /// Call it once for each frame. The first always passes. A `rate` of 0 is no limit.
    bool admit(GstClockTime time, unsigned interval, Fraction rate);

private:
    bool rateAdmits(GstClockTime time, Fraction rate);

    uint64_t frames_ = 0;
    /// When the last frame that passed was due, which is up to one period before it came.
    std::optional<GstClockTime> lastDue_;
};

/// Gives each track an interval and a rate of its own, so that a new one is looked at at once.
class TrackSelector {
public:
    /// Call it once for each frame that has been tracked. Of the objects with the ids `wanted`, it
    /// gives those whose track is due. A track stays due until it has had its turn.
    std::set<int> admit(const vision::Results &results, const std::set<int> &wanted,
                        GstClockTime time, unsigned interval, Fraction rate);

private:
    struct Schedule {
        FrameSelector selector;
        bool isDue = false;
    };

    std::map<int64_t, Schedule> tracks_;
};

} // namespace onnxinfer::gst
