#include "gst/core/orientation_tags.h"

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

/// It has dealt with the tag and the turns before it.
bool endsStage(GstElement *element)
{
    return factoryNameOf(element) == "tensordecode";
}

bool isOriginOf(Orientation tagged, GstElement *element)
{
    if (factoryNameOf(element) != "taginject")
        return false;
    const EventPtr given =
        streamTagsOn(ObjectPtr<GstPad>(gst_element_get_static_pad(element, "sink")).get());
    return !given || orientationTag(given.get()) != tagged;
}

} // namespace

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

void tagWith(GstPad *srcPad, Orientation orientation)
{
    const EventPtr current = streamTagsOn(srcPad);
    if (!current || orientationTag(current.get()) != orientation)
        gst_pad_push_event(srcPad, retagged(current.get(), orientation).release());
}

Orientation remainingTurn(Orientation tagged, GstPad *sinkPad)
{
    if (tagged == Orientation::Identity)
        return tagged;
    Orientation done = Orientation::Identity;
    bool isUpright = false;
    walk(sinkPad, [&](const Neighbour &earlier) {
        if (isUpright || endsStage(earlier.element) || isOriginOf(tagged, earlier.element))
            return true;
        const auto direction = directionOf(earlier.element);
        isUpright = direction == GST_VIDEO_ORIENTATION_AUTO;
        if (direction && *direction < GST_VIDEO_ORIENTATION_AUTO)
            done = combined(Orientation(*direction), done);
        return isUpright;
    });
    // A turn after the picture was upright is meant to be seen.
    return isUpright ? Orientation::Identity : combined(inverse(done), tagged);
}

void requireNoTagLost(GstPad *sinkPad)
{
    walk(sinkPad, [](const Neighbour &earlier) {
        const auto direction = directionOf(earlier.element);
        if (endsStage(earlier.element) ||
            direction.value_or(GST_VIDEO_ORIENTATION_IDENTITY) != GST_VIDEO_ORIENTATION_IDENTITY)
            return true;
        const EventPtr tags = streamTagsOn(earlier.pad);
        const auto tagged = tags ? orientationTag(tags.get()) : std::nullopt;
        if (tagged.value_or(Orientation::Identity) != Orientation::Identity &&
            !earlier.between.empty()) {
            fail("the picture needs turning, but {0} drops the tag that says so; put videoflip "
                 "video-direction=auto before {0}, or set video-direction on tensorconvert",
                 StringPtr(gst_element_get_name(earlier.between.back())).get());
        }
        return tagged.has_value();
    });
}

} // namespace onnxinfer::gst
