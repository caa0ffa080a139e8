#include "gst/library/metas/analytics_meta.h"

namespace onnxinfer::gst {

std::optional<std::vector<ForeignDetection>> unclaimedDetections(GstBuffer * /*frame*/,
                                                                 const AnalyticsRecord & /*record*/)
{
    return std::nullopt;
}

void writeAnalytics(GstBuffer * /*frame*/, const vision::Results & /*results*/,
                    const vision::Rect & /*picture*/, AnalyticsRecord & /*record*/)
{
}

} // namespace onnxinfer::gst
