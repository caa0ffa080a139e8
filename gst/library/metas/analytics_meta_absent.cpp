#include "gst/library/metas/analytics_meta.h"

namespace onnxinfer::gst {

std::optional<std::vector<ForeignDetection>> unclaimedDetections(GstBuffer * /*frame*/,
                                                                 const AnalyticsRecord & /*record*/)
{
    return std::nullopt;
}

AnalyticsRecord renumbered(const AnalyticsRecord &record, GstBuffer * /*source*/,
                           GstBuffer * /*frame*/)
{
    return record;
}

void releaseTurnedMasks(GstBuffer * /*source*/, GQuark /*type*/, void * /*data*/) {}

void removeAnalytics(GstBuffer * /*frame*/, AnalyticsRecord & /*record*/) {}

void writeAnalytics(GstBuffer * /*frame*/, const vision::Results & /*results*/,
                    const vision::Rect & /*picture*/, AnalyticsRecord & /*record*/)
{
}

} // namespace onnxinfer::gst
