#include "gst/inference/orientation_tags.h"

#include "gst/core/neighbours.h"
#include "gst/core/video.h"

namespace onnxinfer::gst {
namespace {

using vision::Orientation;

/// A pad keeps another event for the tags of the whole file.
EventPtr streamTagsOn(GstPad *pad)
{
    for (guint i = 0; EventPtr event{gst_pad_get_sticky_event(pad, GST_EVENT_TAG, i)}; ++i) {
        if (gst_tag_list_get_scope(tagsOf(event.get())) == GST_TAG_SCOPE_STREAM)
            return event;
    }
    return nullptr;
}

/// `tagEvent` may be null.
EventPtr retagged(GstEvent *tagEvent, Orientation orientation)
{
    constexpr const char *names[] = {"rotate-0",        "rotate-90",     "rotate-180",
                                     "rotate-270",      "flip-rotate-0", "flip-rotate-180",
                                     "flip-rotate-270", "flip-rotate-90"};
    GstTagList *tags = tagEvent ? gst_tag_list_copy(tagsOf(tagEvent)) : gst_tag_list_new_empty();
    gst_tag_list_add(tags, GST_TAG_MERGE_REPLACE, GST_TAG_IMAGE_ORIENTATION,
                     names[size_t(orientation)], nullptr);
    return EventPtr(gst_event_new_tag(tags));
}

/// Nothing unless it is an element such as videoflip.
std::optional<GstVideoOrientationMethod> directionOf(GstElement *element)
{
    const GParamSpec *spec =
        g_object_class_find_property(G_OBJECT_GET_CLASS(element), "video-direction");
    if (!spec || spec->value_type != GST_TYPE_VIDEO_ORIENTATION_METHOD)
        return std::nullopt;
    GstVideoOrientationMethod method{};
    g_object_get(element, spec->name, &method, nullptr);
    return method;
}

} // namespace

void tagWith(GstPad *srcPad, Orientation orientation)
{
    const EventPtr current = streamTagsOn(srcPad);
    if (!current || orientationTag(current.get()) != orientation)
        gst_pad_push_event(srcPad, retagged(current.get(), orientation).release());
}

EventPtr withRemainingTurn(EventPtr tagEvent, GstPad *sinkPad)
{
    const Orientation tagged = orientationTag(tagEvent.get()).value_or(Orientation::Identity);
    if (tagged == Orientation::Identity)
        return tagEvent;
    Orientation done = Orientation::Identity;
    bool isUpright = false;
    walk(sinkPad, [&](const Neighbour &earlier) {
        // An earlier stage has dealt with what lies before it, and an added tag with all there was.
        const std::string_view factory = factoryNameOf(earlier.element);
        if (factory == "tensordecode" || factory == "taginject" || isUpright)
            return true;
        const auto direction = directionOf(earlier.element);
        isUpright = direction == GST_VIDEO_ORIENTATION_AUTO;
        if (direction && *direction < GST_VIDEO_ORIENTATION_AUTO)
            done = combined(Orientation(*direction), done);
        return isUpright;
    });
    // A turn after the picture was upright is meant to be seen.
    const Orientation remaining =
        isUpright ? Orientation::Identity : combined(inverse(done), tagged);
    return remaining == tagged ? std::move(tagEvent) : retagged(tagEvent.get(), remaining);
}

} // namespace onnxinfer::gst
