// What the tests of tensorjson and tensoroverlay share.
#pragma once

#include "gst/core/video.h"
#include "gst/library/metas/results_meta.h"

#include <gmock/gmock.h>
#include <gst/check/gstharness.h>

namespace onnxinfer::gst {

using HarnessPtr = Handle<GstHarness, gst_harness_teardown>;

/// An element holds its bus, and a message that nobody has read holds the element.
inline void closeBus(GstBus *bus)
{
    gst_bus_set_flushing(bus, TRUE);
    gst_object_unref(bus);
}

using BusPtr = Handle<GstBus, closeBus>;

inline EventPtr rotationTag(const char *name)
{
    return EventPtr(gst_event_new_tag(gst_tag_list_new(GST_TAG_IMAGE_ORIENTATION, name, nullptr)));
}

} // namespace onnxinfer::gst
