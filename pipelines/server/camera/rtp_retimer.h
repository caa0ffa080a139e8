// Gives RTP packets back the spacing that their camera gave them.
#pragma once

#include <gst/gst.h>

#include <cstdint>
#include <optional>

namespace onnxinfer::server {

/// The jitter buffer's times follow the network: they begin anew after each frame that is late,
/// and so can even put B-frames out of order. These follow the camera's clock, and lean towards
/// the jitter buffer's only enough to make up for its drift. That keeps video and sound together.
class RtpRetimer {
public:
    /// `stamp` is the packet's own, in `ticksPerSecond`, and `time` is the jitter buffer's.
    GstClockTime retime(uint32_t stamp, int ticksPerSecond, GstClockTime time);

    /// For all that leave `pad`.
    static void attachTo(GstPad *pad);

private:
    int ticksPerSecond_ = 0; ///< Of the pad, once that is known.
    std::optional<uint32_t> lastStamp_;
    GstClockTimeDiff time_ = 0;
};

} // namespace onnxinfer::server
