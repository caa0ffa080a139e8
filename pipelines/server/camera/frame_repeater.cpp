#include "pipelines/server/camera/frame_repeater.h"

#include <algorithm>

namespace onnxinfer::server {
namespace {

constexpr GstClockTime kRepeatPeriod = 200 * GST_MSECOND;
/// Recorders round times to the frame rate, and refuse two frames at the same.
constexpr GstClockTime kRoomAfterRepeat = kRepeatPeriod / 2;

} // namespace

void FrameRepeater::push(const Frame &frame, GstClockTime time)
{
    const std::scoped_lock lock(mutex_);
    // A device has few buffers, and wants them all back before it opens again.
    buffer_.reset(gst_buffer_copy_deep(frame.buffer));
    caps_.reset(gst_caps_ref(frame.caps));
    orientation_ = frame.orientation;
    // Repeats have gone out while the models looked at this one.
    time = std::max(time, earliest_);
    earliest_ = time + GST_MSECOND;
    nextRepeat_ = systemTime() + kRepeatPeriod;
    output_(frame, time);
}

void FrameRepeater::repeatIfDue()
{
    const std::scoped_lock lock(mutex_);
    const GstClockTime now = systemTime();
    if (!buffer_ || now < nextRepeat_)
        return;
    earliest_ = now + kRoomAfterRepeat;
    nextRepeat_ = now + kRepeatPeriod;
    output_({buffer_.get(), caps_.get(), orientation_}, now);
}

} // namespace onnxinfer::server
