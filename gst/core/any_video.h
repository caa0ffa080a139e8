// Video for elements that read no pixels, and so take any format in any memory.
#pragma once

#include "gst/core/video.h"

namespace onnxinfer::gst {

inline CapsPtr anyVideoCaps()
{
    return CapsPtr(gst_caps_from_string("video/x-raw(ANY)"));
}

/// Fills in only the size, since the format may be one that only a device understands.
inline GstVideoInfo parseVideoSize(const GstCaps *caps)
{
    GstVideoInfo info{};
    if (!gst_structure_get(gst_caps_get_structure(caps, 0), "width", G_TYPE_INT, &info.width,
                           "height", G_TYPE_INT, &info.height, nullptr))
        fail("these caps need a width and a height: {}", toString(caps));
    return info;
}

} // namespace onnxinfer::gst
