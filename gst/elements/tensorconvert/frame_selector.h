// Which frames go to the model.
#pragma once

#include "gst/elements/properties.h"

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

} // namespace onnxinfer::gst
