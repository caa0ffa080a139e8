// Reading analytics entries as another element would.
#pragma once

#include "tests/elements/metadata/support.h"

#include <gst/analytics/analytics.h>

namespace onnxinfer::gst {

inline std::vector<GstAnalyticsMtd> entriesOn(GstBuffer *frame, GstAnalyticsMtdType type)
{
    std::vector<GstAnalyticsMtd> entries;
    GstAnalyticsRelationMeta *meta = gst_buffer_get_analytics_relation_meta(frame);
    void *state = nullptr;
    for (GstAnalyticsMtd entry{};
         meta && gst_analytics_relation_meta_iterate(meta, &state, type, &entry);)
        entries.push_back(entry);
    return entries;
}

inline Place placeOfEntry(GstAnalyticsMtd detection)
{
    int x = 0, y = 0, w = 0, h = 0;
    gst_analytics_od_mtd_get_location(&detection, &x, &y, &w, &h, nullptr);
    return {x, y, w, h};
}

/// A segmentation entry, read by the library's manual: a value's region, and that region's class.
class MaskEntry {
public:
    explicit MaskEntry(GstAnalyticsMtd entry) : regions_(entry)
    {
        mask_.reset(gst_analytics_segmentation_mtd_get_mask(&entry, &x_, &y_, &width_, &height_));
        EXPECT_TRUE(gst_analytics_relation_meta_get_direct_related(
            entry.meta, entry.id, GST_ANALYTICS_REL_TYPE_N_TO_N,
            gst_analytics_cls_mtd_get_mtd_type(), nullptr, &classes_));
        EXPECT_EQ(gst_analytics_cls_mtd_get_length(&classes_),
                  gst_analytics_segmentation_mtd_get_region_count(&entry));
    }

    Place place() const { return {x_, y_, int(width_), int(height_)}; }

    /// At a pixel of the frame.
    uint8_t valueAt(int x, int y) const
    {
        uint8_t value = 0;
        const GstVideoMeta *layout = gst_buffer_get_video_meta(mask_.get());
        if (unsigned(x - x_) < width_ && unsigned(y - y_) < height_) {
            const size_t row = (y - y_) * layout->height / height_;
            const size_t column = (x - x_) * layout->width / width_;
            gst_buffer_extract(mask_.get(), row * layout->stride[0] + column, &value, 1);
        }
        return value;
    }

    std::string labelAt(int x, int y) const
    {
        gsize index = 0;
        gst_analytics_segmentation_mtd_get_region_index(&regions_, &index, valueAt(x, y));
        // segmentationoverlay relies on it.
        EXPECT_EQ(index, valueAt(x, y));
        return g_quark_to_string(gst_analytics_cls_mtd_get_quark(&classes_, index));
    }

private:
    GstAnalyticsMtd regions_;
    GstAnalyticsMtd classes_{};
    BufferPtr mask_;
    int x_ = 0, y_ = 0;
    guint width_ = 0, height_ = 0;
};

} // namespace onnxinfer::gst
