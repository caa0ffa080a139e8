#include "gst/protocol/model_event.h"

#include "gst/protocol/shared_value.h"

namespace onnxinfer::gst {
namespace {

constexpr const char *kEventName = "onnxinfer-model";

} // namespace

EventPtr makeModelEvent(const ModelAnnouncement &model)
{
    const StringPtr name(g_utf8_make_valid(model.name.c_str(), -1));
    GstStructure *fields =
        gst_structure_new(kEventName, "name", G_TYPE_STRING, name.get(), "input-width", G_TYPE_INT,
                          model.inputWidth, "input-height", G_TYPE_INT, model.inputHeight, nullptr);
    EventPtr event(gst_event_new_custom(GST_EVENT_CUSTOM_DOWNSTREAM_STICKY, fields));
    auto whole = std::make_shared<ModelAnnouncement>(model);
    whole->name = name.get();
    setShared(fields, "announcement", std::move(whole));
    return event;
}

std::optional<ModelAnnouncement> parseModelEvent(GstEvent *event)
{
    if (!gst_event_has_name(event, kEventName))
        return std::nullopt;
    const auto whole = sharedField(gst_event_get_structure(event), "announcement");
    return whole ? std::optional(*std::static_pointer_cast<const ModelAnnouncement>(whole))
                 : std::nullopt;
}

} // namespace onnxinfer::gst
