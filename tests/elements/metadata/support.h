// Reading the standard metas as another element would.
#pragma once

#include "gst/core/handles.h"

#include <gmock/gmock.h>
#include <gst/video/video.h>

namespace onnxinfer::gst {

using Roi = GstVideoRegionOfInterestMeta;
using Place = std::array<int, 4>;

template <typename Meta>
std::vector<Meta *> metasOn(GstBuffer *frame, GType api)
{
    std::vector<Meta *> metas;
    void *state = nullptr;
    while (GstMeta *meta = gst_buffer_iterate_meta_filtered(frame, &state, api))
        metas.push_back(reinterpret_cast<Meta *>(meta));
    return metas;
}

inline std::vector<Roi *> roisOn(GstBuffer *frame)
{
    return metasOn<Roi>(frame, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE);
}

inline Place placeOfRoi(const Roi *roi)
{
    return {int(roi->x), int(roi->y), int(roi->w), int(roi->h)};
}

/// A field of each parameter with this name, serialised.
inline std::vector<std::string> roiFields(const Roi *roi, const char *name, const char *field)
{
    std::vector<std::string> values;
    for (const GList *link = roi->params; link; link = link->next) {
        if (const GstStructure *parameter = GST_STRUCTURE(link->data);
            gst_structure_has_name(parameter, name))
            values.emplace_back(
                StringPtr(gst_value_serialize(gst_structure_get_value(parameter, field))).get());
    }
    return values;
}

inline BufferPtr emptyFrame()
{
    gst_init(nullptr, nullptr);
    g_log_set_always_fatal(GLogLevelFlags(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING));
    return BufferPtr(gst_buffer_new());
}

} // namespace onnxinfer::gst
