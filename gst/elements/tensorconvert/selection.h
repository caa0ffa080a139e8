// Which frames, and which tracks in them, the model is to look at.
#pragma once

#include "gst/elements/properties.h"
#include "gst/protocol/frame_converter.h"

#include <map>

namespace onnxinfer::gst {

/// A frame's time, and how often the model is to look. A `rate` of 0 is no limit.
struct Occasion {
    GstClockTime time = 0;
    unsigned interval = 1;
    Fraction rate;
};

class FrameSelector {
public:
    /// Call it once for each frame. The first always passes.
    bool admit(const Occasion &occasion);

private:
    bool rateAdmits(GstClockTime time, Fraction rate);

    uint64_t frames_ = 0;
    /// When the last frame that passed was due, which is up to one period before it came.
    std::optional<GstClockTime> lastDue_;
};

/// Gives each track an interval and a rate of its own, so that a new one is looked at at once.
class TrackSelector {
public:
    /// Call it once for each frame that has been tracked. It leaves the regions whose track is due,
    /// and if `isFrameDue` those that have none. A track stays due until it has had its turn.
    void keepDue(std::vector<Region> &regions, SourceFrame &source, const vision::Results &results,
                 const Occasion &occasion, bool isFrameDue);

private:
    struct Schedule {
        FrameSelector selector;
        std::shared_ptr<std::atomic<bool>> isDue = std::make_shared<std::atomic<bool>>();
    };

    std::map<int64_t, Schedule> tracks_;
};

} // namespace onnxinfer::gst
