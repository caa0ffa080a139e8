// Noticing that a source makes frames faster than the model takes them.
#pragma once

#include "gst/elements/onnxinfer/backlog.h"

namespace onnxinfer::gst {

class LagMeter {
public:
    /// For each frame. `period` is the caps', or zero. Returns true once, when the frames that had
    /// to wait for the model have put the stream well behind. A burst that it keeps up with does
    /// not.
    bool hasFallenBehind(GstBuffer *frame, Clock::duration period, Clock::time_point arrival);
    /// The last frame had to wait for the model, as opposed to the elements after it.
    void blameModel() { isModelToBlame_ = true; }

private:
    std::optional<Clock::time_point> lastArrival_;
    GstClockTime lastStamp_ = GST_CLOCK_TIME_NONE;
    bool isModelToBlame_ = false;
    Clock::duration lag_{};
    bool hasTold_ = false;
};

/// The name of the element at the far end of what flows into `sinkPad`.
std::string sourceNameOf(GstPad *sinkPad);

} // namespace onnxinfer::gst
