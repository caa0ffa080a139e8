#include "pipelines/server/camera/rtp_retimer.h"

#include "pipelines/server/support/glib.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace onnxinfer::server {
namespace {

/// Beyond this, the camera's clock has jumped, or is of no use.
constexpr GstClockTimeDiff kLargestTimingError = GST_SECOND;
/// Within this it is the network's, and frames keep their exact spacing.
constexpr GstClockTimeDiff kHarmlessTimingError = 100 * GST_MSECOND;
/// The rest of an error takes about so long to fade.
constexpr GstClockTimeDiff kFadingSeconds = 100;

} // namespace

GstClockTime RtpRetimer::retime(uint32_t stamp, int ticksPerSecond, GstClockTime time)
{
    const std::optional<uint32_t> last = std::exchange(lastStamp_, stamp);
    const GstClockTimeDiff step =
        int32_t(stamp - last.value_or(stamp)) * GST_SECOND / ticksPerSecond;
    time_ += step;
    const GstClockTimeDiff error = GstClockTimeDiff(time) - time_;
    const GstClockTimeDiff excess =
        error - std::clamp(error, -kHarmlessTimingError, kHarmlessTimingError);
    if (!last || std::abs(error) > kLargestTimingError)
        time_ = GstClockTimeDiff(time);
    else
        time_ += excess / kFadingSeconds * std::clamp(step, -GST_SECOND, GST_SECOND) / GST_SECOND;
    return std::max<GstClockTimeDiff>(time_, 0);
}

void RtpRetimer::attachTo(GstPad *pad)
{
    const GstPadProbeCallback probe = [](GstPad *from, GstPadProbeInfo *info, void *self) {
        constexpr size_t kStampOffset = 4;
        GstBuffer *packet = gst_pad_probe_info_get_buffer(info);
        // Another payload type comes on another pad, so the rate is looked up only once.
        int &rate = static_cast<RtpRetimer *>(self)->ticksPerSecond_;
        if (const CapsPtr caps(rate > 0 ? nullptr : gst_pad_get_current_caps(from)); caps)
            gst_structure_get_int(gst_caps_get_structure(caps.get(), 0), "clock-rate", &rate);
        uint32_t stamp = 0;
        if (rate > 0 && GST_BUFFER_PTS_IS_VALID(packet) &&
            gst_buffer_extract(packet, kStampOffset, &stamp, sizeof stamp) == sizeof stamp) {
            info->data = packet = gst_buffer_make_writable(packet);
            GST_BUFFER_PTS(packet) = static_cast<RtpRetimer *>(self)->retime(
                GUINT32_FROM_BE(stamp), rate, GST_BUFFER_PTS(packet));
        }
        return GST_PAD_PROBE_OK;
    };
    gst_pad_add_probe(pad, GST_PAD_PROBE_TYPE_BUFFER, probe, new RtpRetimer,
                      [](void *self) { delete static_cast<RtpRetimer *>(self); });
}

} // namespace onnxinfer::server
