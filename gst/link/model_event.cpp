#include "gst/link/model_event.h"

namespace onnxinfer::gst {
namespace {

constexpr const char *kEventName = "onnxinfer-model";

} // namespace

EventPtr makeModelEvent(const ModelAnnouncement &model)
{
    const StringPtr name(g_utf8_make_valid(model.name.c_str(), -1));
    return EventPtr(gst_event_new_custom(
        GST_EVENT_CUSTOM_DOWNSTREAM_STICKY,
        gst_structure_new(kEventName, "name", G_TYPE_STRING, name.get(), "input-width", G_TYPE_INT,
                          model.inputWidth, "input-height", G_TYPE_INT, model.inputHeight,
                          nullptr)));
}

std::optional<ModelAnnouncement> parseModelEvent(GstEvent *event)
{
    if (!gst_event_has_name(event, kEventName))
        return std::nullopt;
    const GstStructure *fields = gst_event_get_structure(event);
    const char *name = gst_structure_get_string(fields, "name");
    ModelAnnouncement model{name ? name : ""};
    gst_structure_get_int(fields, "input-width", &model.inputWidth);
    gst_structure_get_int(fields, "input-height", &model.inputHeight);
    return model;
}

} // namespace onnxinfer::gst
