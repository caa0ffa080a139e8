#include "gst/library/metas/results_meta.h"
#include "tests/elements/metadata/support.h"

#include <gst/analytics/analytics.h>

namespace onnxinfer::gst {
namespace {

constexpr vision::Rect kAnalyticsPicture{0, 0, 200, 100};

std::vector<GstAnalyticsMtd> entriesOn(GstBuffer *frame, GstAnalyticsMtdType type)
{
    std::vector<GstAnalyticsMtd> entries;
    void *state = nullptr;
    for (GstAnalyticsMtd entry{}; gst_analytics_relation_meta_iterate(
             gst_buffer_get_analytics_relation_meta(frame), &state, type, &entry);)
        entries.push_back(entry);
    return entries;
}

GstAnalyticsRelTypes relationOf(const GstAnalyticsMtd &from, const GstAnalyticsMtd &to)
{
    return gst_analytics_relation_meta_get_relation(from.meta, from.id, to.id);
}

TEST(AnalyticsMeta, HoldsEveryKindOfEntryOnce)
{
    BufferPtr frame = emptyFrame();
    const vision::Mask leftHalf{
        .width = 2,
        .height = 1,
        .values = std::make_shared<const std::vector<float>>(std::vector<float>{1, -1}),
        .toFrame = {.xx = 5, .x0 = 20, .yy = 6, .y0 = 30},
        .limit = {20, 30, 10, 6}};
    const vision::Results results{
        .objects = {{.id = 0,
                     .kind = {"m", "car", 0, 0.5f},
                     .box = {20, 30, 10, 6},
                     .trackId = 7,
                     .findings = {.classes = {{"paint", "red", 0, 0.5f},
                                              {"paint", "tan", 1, 0.25f}},
                                  .mask = leftHalf}},
                    {.id = 1, .parentId = 0, .box = {22, 31, 4, 2}, .angle = 0.5f}},
        .findings = {.classes = {{"scene", "street", 0, 1}}}};
    for (int i = 0; i < 3; ++i) {
        writeResults(frame.get(), results, kAnalyticsPicture);
        frame.reset(gst_buffer_copy(frame.get()));
    }

    const auto boxes = entriesOn(frame.get(), gst_analytics_od_mtd_get_mtd_type());
    const auto classes = entriesOn(frame.get(), gst_analytics_cls_mtd_get_mtd_type());
    const auto tracks = entriesOn(frame.get(), gst_analytics_tracking_mtd_get_mtd_type());
    const auto masks = entriesOn(frame.get(), gst_analytics_segmentation_mtd_get_mtd_type());
    ASSERT_EQ((std::array{boxes.size(), classes.size(), tracks.size(), masks.size()}),
              (std::array<size_t, 4>{2, 2, 1, 1}));
    EXPECT_STREQ(g_quark_to_string(gst_analytics_od_mtd_get_obj_type(&boxes[0])), "car");
    EXPECT_EQ(gst_analytics_cls_mtd_get_length(&classes[0]), 2u);
    for (const GstAnalyticsMtd &entry : {classes[0], tracks[0], masks[0]})
        EXPECT_EQ(relationOf(boxes[0], entry), GST_ANALYTICS_REL_TYPE_RELATE_TO);
    EXPECT_EQ(relationOf(boxes[0], boxes[1]), GST_ANALYTICS_REL_TYPE_CONTAIN);
    EXPECT_EQ(relationOf(boxes[1], boxes[0]), GST_ANALYTICS_REL_TYPE_IS_PART_OF);
    EXPECT_EQ(roisOn(frame.get()).at(1)->id, int(boxes[1].id));

    int x = 0, y = 0, w = 0, h = 0;
    float angle = 0;
    gst_analytics_od_mtd_get_oriented_location(&boxes[1], &x, &y, &w, &h, &angle, nullptr);
    EXPECT_EQ((Place{x, y, w, h}), (Place{22, 31, 4, 2}));
    EXPECT_EQ(angle, 0.5f);

    guint width = 0, height = 0;
    const BufferPtr mask(
        gst_analytics_segmentation_mtd_get_mask(&masks[0], &x, &y, &width, &height));
    EXPECT_EQ((Place{x, y, int(width), int(height)}), (Place{20, 30, 10, 6}));
    EXPECT_EQ(gst_buffer_memcmp(mask.get(), 0, "\1\1\1\1\1\0\0\0\0\0", 10), 0);
}

TEST(AnalyticsMeta, FollowsObjectsThatMoveOrGo)
{
    const BufferPtr frame = emptyFrame();
    writeResults(frame.get(), {.objects = {{.box = {0, 0, 9, 9}}, {.id = 1, .box = {9, 9, 9, 9}}}},
                 kAnalyticsPicture);
    writeResults(frame.get(), {.objects = {{.id = 1, .box = {12, 9, 9, 9}}}}, kAnalyticsPicture);
    const auto boxes = entriesOn(frame.get(), gst_analytics_od_mtd_get_mtd_type());
    ASSERT_EQ(boxes.size(), 1u);
    int x = 0, y = 0, w = 0, h = 0;
    gst_analytics_od_mtd_get_location(&boxes[0], &x, &y, &w, &h, nullptr);
    EXPECT_EQ(x, 12);
}

TEST(AnalyticsMeta, OfAnotherDetectorGetsOurFindings)
{
    const BufferPtr frame = emptyFrame();
    GstAnalyticsRelationMeta *meta = gst_buffer_add_analytics_relation_meta(frame.get());
    GstAnalyticsMtd dog{}, cat{};
    gst_analytics_relation_meta_add_od_mtd(meta, g_quark_from_string("dog"), 1, 2, 30, 40, 1, &dog);
    gst_analytics_relation_meta_add_od_mtd(meta, g_quark_from_string("cat"), 50, 2, 9, 9, 1, &cat);
    gst_buffer_add_video_region_of_interest_meta(frame.get(), "dog", 1, 2, 30, 40);

    for (int pass = 0; pass < 2; ++pass) {
        auto results = readResults(frame.get(), kAnalyticsPicture).value_or(vision::Results());
        ASSERT_EQ(results.objects.size(), 2u);
        EXPECT_EQ(results.objects[1].kind.label, "cat");
        results.objects[1].findings.classes = {{"breed", "tabby", 0, 0.5f}};
        writeResults(frame.get(), results, kAnalyticsPicture);
    }
    const auto entries = entriesOn(frame.get(), GST_ANALYTICS_MTD_TYPE_ANY);
    ASSERT_EQ(entries.size(), 3u);
    EXPECT_EQ(relationOf(cat, entries[2]), GST_ANALYTICS_REL_TYPE_RELATE_TO);
    EXPECT_EQ(roisOn(frame.get()).size(), 2u);
}

} // namespace
} // namespace onnxinfer::gst
