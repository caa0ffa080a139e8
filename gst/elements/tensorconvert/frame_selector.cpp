#include "gst/elements/tensorconvert/frame_selector.h"

namespace onnxinfer::gst {
namespace {

/// Containers round timestamps, Matroska to a millisecond.
constexpr GstClockTimeDiff kRounding = GST_MSECOND;

} // namespace

bool FrameSelector::admit(GstClockTime time, unsigned interval, Fraction rate)
{
    return frames_++ % interval == 0 && (rate.numerator == 0 || rateAdmits(time, rate));
}

bool FrameSelector::rateAdmits(GstClockTime time, Fraction rate)
{
    const auto period =
        GstClockTimeDiff(gst_util_uint64_scale_int(GST_SECOND, rate.denominator, rate.numerator));
    const GstClockTimeDiff elapsed = GST_CLOCK_DIFF(lastDue_.value_or(time), time) + kRounding;
    // A pause must not be made up for with a burst, nor a jump back be waited out.
    const bool afresh = !lastDue_ || elapsed < 0 || elapsed >= 2 * period;
    if (!afresh && elapsed < period)
        return false;
    lastDue_ = afresh ? time : lastDue_.value_or(0) + period;
    return true;
}

} // namespace onnxinfer::gst
