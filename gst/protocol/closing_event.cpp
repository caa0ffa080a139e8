#include "gst/protocol/closing_event.h"

#include "gst/protocol/shared_value.h"

namespace onnxinfer::gst {
namespace {

constexpr const char *kClosingEventName = "onnxinfer-closing";

} // namespace

EventPtr makeClosingEvent(vision::Results results)
{
    GstStructure *fields = gst_structure_new_empty(kClosingEventName);
    EventPtr event(gst_event_new_custom(GST_EVENT_CUSTOM_DOWNSTREAM, fields));
    setShared(fields, "results", std::make_shared<vision::Results>(std::move(results)));
    return event;
}

std::optional<vision::Results> parseClosingEvent(GstEvent *event)
{
    if (!gst_event_has_name(event, kClosingEventName))
        return std::nullopt;
    const auto results = sharedField(gst_event_get_structure(event), "results");
    return results ? std::optional(*std::static_pointer_cast<const vision::Results>(results))
                   : std::nullopt;
}

} // namespace onnxinfer::gst
