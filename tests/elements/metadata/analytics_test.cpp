#include "gst/library/metas/results_meta.h"
#include "tests/elements/metadata/analytics_support.h"

#include <set>

namespace onnxinfer::gst {
namespace {

constexpr vision::Rect kAnalyticsPicture{0, 0, 200, 100};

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
              (std::array<size_t, 4>{2, 3, 1, 1}));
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

    const MaskEntry mask(masks[0]);
    EXPECT_EQ(mask.place(), (Place{20, 30, 10, 6}));
    EXPECT_EQ(mask.labelAt(24, 30), "car");
    EXPECT_EQ(mask.labelAt(25, 30), "background");
}

vision::Object maskedObject(int id, const std::string &label, float x)
{
    const vision::Box box{x, 0, 2, 2};
    return {.id = id,
            .kind = {"m", label, id, 0.5f},
            .box = box,
            .findings = {
                .mask = vision::Mask{.width = 1,
                                     .height = 1,
                                     .values = std::make_shared<const std::vector<float>>(1, 1.f),
                                     .toFrame = {.xx = 2, .x0 = x, .yy = 2},
                                     .limit = box}}};
}

TEST(AnalyticsMeta, ASemanticMaskIsOneMapOfAllClasses)
{
    const BufferPtr frame = emptyFrame();
    vision::Results results{.objects = {maskedObject(0, "road", 0), maskedObject(1, "sky", 10)}};
    results.findings = {.classes = {results.objects[0].kind, results.objects[1].kind},
                        .mask = results.objects[0].findings.mask};
    for (int i = 0; i < 2; ++i)
        writeResults(frame.get(), results, kAnalyticsPicture);
    const auto masks = entriesOn(frame.get(), gst_analytics_segmentation_mtd_get_mtd_type());
    ASSERT_EQ(masks.size(), 1u);
    const MaskEntry map(masks[0]);
    EXPECT_THAT((std::array{map.labelAt(1, 1), map.labelAt(5, 1), map.labelAt(11, 1)}),
                ::testing::ElementsAre("road", "background", "sky"));
    for (const auto &box : entriesOn(frame.get(), gst_analytics_od_mtd_get_mtd_type()))
        EXPECT_EQ(relationOf(box, masks[0]), GST_ANALYTICS_REL_TYPE_RELATE_TO);
}

TEST(AnalyticsMeta, AMatteIsTheForeground)
{
    const BufferPtr frame = emptyFrame();
    writeResults(frame.get(), {.findings = maskedObject(0, "", 4).findings}, kAnalyticsPicture);
    const MaskEntry map(
        entriesOn(frame.get(), gst_analytics_segmentation_mtd_get_mtd_type()).at(0));
    EXPECT_EQ(map.labelAt(5, 1), "foreground");
    EXPECT_EQ(map.labelAt(1, 1), "background");
}

TEST(AnalyticsMeta, EachLabelKeepsAVisibleValueOfItsOwnWhileThereAreAny)
{
    const auto maskFor = [](const std::string &label, const auto &read) {
        const BufferPtr frame = emptyFrame();
        writeResults(frame.get(), {.objects = {maskedObject(0, label, 0)}}, kAnalyticsPicture);
        read(
            MaskEntry(entriesOn(frame.get(), gst_analytics_segmentation_mtd_get_mtd_type()).at(0)));
    };
    std::vector<int> values;
    for (int i = 0; i < 300; ++i) {
        maskFor(fmt::format("class {}", i), [&](const MaskEntry &mask) {
            EXPECT_EQ(mask.labelAt(1, 1), fmt::format("class {}", i));
            values.push_back(mask.valueAt(1, 1));
            // segmentationoverlay takes the remainder by its ten colours and one.
            EXPECT_NE(values.back() % 11, 0);
        });
    }
    EXPECT_EQ(std::set(values.begin(), values.begin() + 200).size(), 200u);
    maskFor("class 7", [&](const MaskEntry &mask) { EXPECT_EQ(mask.valueAt(1, 1), values[7]); });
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
