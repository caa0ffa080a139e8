// The parameter in which a region holds text that was read in it.
#pragma once

#include <gst/video/video.h>

#include <string>
#include <vector>

namespace onnxinfer::gst {

constexpr const char *kTextParameter = "text";
/// The parameter that ties a region to an object, and the field that marks every parameter of ours.
constexpr const char *kMark = "onnxinfer";

inline std::vector<GstVideoRegionOfInterestMeta *> regionsWithText(GstBuffer *frame)
{
    std::vector<GstVideoRegionOfInterestMeta *> regions;
    void *state = nullptr;
    while (GstMeta *meta = gst_buffer_iterate_meta_filtered(
               frame, &state, GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE)) {
        auto *region = reinterpret_cast<GstVideoRegionOfInterestMeta *>(meta);
        if (gst_video_region_of_interest_meta_get_param(region, kTextParameter))
            regions.push_back(region);
    }
    return regions;
}

/// Removes each text that another element has added, if `isUnwanted(text)`. Ours follow the
/// results.
void removeOthersText(GstVideoRegionOfInterestMeta *region, auto isUnwanted)
{
    for (GList *link = region->params, *next = nullptr; link; link = next) {
        next = link->next;
        auto *parameter = GST_STRUCTURE(link->data);
        if (!gst_structure_has_name(parameter, kTextParameter) ||
            gst_structure_has_field(parameter, kMark))
            continue;
        if (const char *text = gst_structure_get_string(parameter, "label");
            isUnwanted(text ? text : "")) {
            gst_structure_free(parameter);
            region->params = g_list_delete_link(region->params, link);
        }
    }
}

} // namespace onnxinfer::gst
