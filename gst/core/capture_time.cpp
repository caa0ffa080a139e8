#include "gst/core/capture_time.h"

#include "gst/core/handles.h"

#include <optional>

namespace onnxinfer::gst {
namespace {

using DateTimePtr = Handle<GDateTime, g_date_time_unref>;

constexpr int64_t kNtpToUnixMicroseconds = int64_t{2'208'988'800} * G_USEC_PER_SEC;

/// Microseconds since 1970, by the source's own account.
std::optional<int64_t> referenceTime(GstBuffer *frame)
{
    void *state = nullptr;
    while (GstMeta *meta = gst_buffer_iterate_meta_filtered(
               frame, &state, GST_REFERENCE_TIMESTAMP_META_API_TYPE)) {
        const auto &stamp = *reinterpret_cast<GstReferenceTimestampMeta *>(meta);
        if (!GST_CLOCK_TIME_IS_VALID(stamp.timestamp) || gst_caps_get_size(stamp.reference) == 0)
            continue;
        const GstStructure *reference = gst_caps_get_structure(stamp.reference, 0);
        const auto time = int64_t(stamp.timestamp / GST_USECOND);
        if (gst_structure_has_name(reference, "timestamp/x-unix"))
            return time;
        // A camera without a time server counts from its boot, which is no date.
        if (gst_structure_has_name(reference, "timestamp/x-ntp") && time >= kNtpToUnixMicroseconds)
            return time - kNtpToUnixMicroseconds;
    }
    return std::nullopt;
}

int64_t clockTime(GstElement *element, GstClockTime runningTime)
{
    const GstClockTime now = gst_element_get_current_running_time(element);
    const bool known = GST_CLOCK_TIME_IS_VALID(now) && GST_CLOCK_TIME_IS_VALID(runningTime);
    return g_get_real_time() - (known ? GST_CLOCK_DIFF(runningTime, now) / GST_USECOND : 0);
}

} // namespace

std::string captureTime(GstElement *element, GstBuffer *frame, GstClockTime runningTime)
{
    // 64 bits of nanoseconds span six centuries, so the date is always in GDateTime's range.
    const DateTimePtr epoch(g_date_time_new_from_unix_utc(0));
    const DateTimePtr time(g_date_time_add(
        epoch.get(), referenceTime(frame).value_or(clockTime(element, runningTime))));
    return StringPtr(g_date_time_format(time.get(), "%Y-%m-%dT%H:%M:%S.%fZ")).get();
}

} // namespace onnxinfer::gst
