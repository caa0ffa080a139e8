#include "gst/library/metas/results_meta.h"
#include "tests/elements/metadata/support.h"

#include <cmath>

namespace onnxinfer::gst {
namespace {

using ::testing::ElementsAre;

constexpr vision::Rect kRoiPicture{0, 0, 200, 100};

vision::Results carWithPlate()
{
    return {.inferred = true,
            .objects = {{.id = 0, .kind = {"cars", "car", 2, 0.75f}, .box = {50, 25, 100, 50}},
                        {.id = 1,
                         .parentId = 0,
                         .kind = {"plates", "", 7, 0.5f},
                         .box = {60.4f, 30.6f, 20.2f, 0.1f}}}};
}

TEST(RoiMeta, DescribesEachObjectAsDlStreamerDoes)
{
    const BufferPtr frame = emptyFrame();
    writeResults(frame.get(), carWithPlate(), kRoiPicture);
    const auto rois = roisOn(frame.get());
    ASSERT_EQ(rois.size(), 2u);
    EXPECT_STREQ(g_quark_to_string(rois[0]->roi_type), "car");
    EXPECT_EQ(placeOfRoi(rois[0]), (Place{50, 25, 100, 50}));
    EXPECT_EQ(rois[0]->parent_id, -1);
    EXPECT_THAT(roiFields(rois[0], "detection", "x_min"), ElementsAre("0.25"));
    EXPECT_THAT(roiFields(rois[0], "detection", "y_max"), ElementsAre("0.75"));
    EXPECT_THAT(roiFields(rois[0], "detection", "confidence"), ElementsAre("0.75"));
    EXPECT_THAT(roiFields(rois[0], "detection", "label_id"), ElementsAre("2"));

    EXPECT_STREQ(g_quark_to_string(rois[1]->roi_type), "7");
    EXPECT_EQ(placeOfRoi(rois[1]), (Place{60, 31, 21, 1}));
    EXPECT_NE(rois[1]->id, rois[0]->id);
    EXPECT_EQ(rois[1]->parent_id, rois[0]->id);
    EXPECT_EQ(readResults(frame.get(), kRoiPicture).value_or(vision::Results()).objects.at(1).box.x,
              60.4f);
}

TEST(RoiMeta, IsUpdatedAndKeepsWhatOthersAdded)
{
    BufferPtr frame = emptyFrame();
    vision::Results results = carWithPlate();
    writeResults(frame.get(), results, kRoiPicture);
    gst_video_region_of_interest_meta_add_param(
        roisOn(frame.get())[0], gst_structure_new("roi/va", "delta-qp", G_TYPE_INT, -9, nullptr));

    results.objects.pop_back();
    results.objects[0].box.x = 52;
    results.objects[0].trackId = 12;
    results.objects[0].findings.classes = {{"paint", "red", 1, 0.5f}, {"paint", "tan", 0, 0.25f}};
    results.objects[0].findings.text = "AB 123";
    results.objects[0].findings.embedding = {1, 2};
    for (int i = 0; i < 2; ++i) {
        frame.reset(gst_buffer_copy(frame.get()));
        writeResults(frame.get(), results, kRoiPicture);
    }
    const auto rois = roisOn(frame.get());
    ASSERT_EQ(rois.size(), 1u);
    EXPECT_EQ(rois[0]->x, 52u);
    EXPECT_EQ(roiFields(rois[0], "detection", "x_min").size(), 1u);
    EXPECT_THAT(roiFields(rois[0], "object_id", "id"), ElementsAre("12"));
    EXPECT_THAT(roiFields(rois[0], "classification", "label"), ElementsAre("red"));
    EXPECT_THAT(roiFields(rois[0], "text", "label"), ElementsAre("\"AB\\ 123\""));
    EXPECT_THAT(roiFields(rois[0], "roi/va", "delta-qp"), ElementsAre("-9"));
    EXPECT_EQ(readResults(frame.get(), kRoiPicture).value_or(vision::Results()).objects.size(), 1u);
}

TEST(RoiMeta, OfAnotherDetectorIsReadOnceAndLeftInPlace)
{
    const BufferPtr frame = emptyFrame();
    EXPECT_FALSE(readResults(frame.get(), kRoiPicture));
    Roi *face = gst_buffer_add_video_region_of_interest_meta(frame.get(), "face", 190, 10, 30, 40);
    gst_video_region_of_interest_meta_add_param(
        face, gst_structure_from_string("detection,confidence=0.5,label_id=4", nullptr));
    gst_video_region_of_interest_meta_add_param(
        face, gst_structure_from_string("age,label=adult,confidence=0.25", nullptr));
    gst_buffer_add_video_region_of_interest_meta(frame.get(), "outside", G_MAXUINT, 0, 9, 9);
    gst_buffer_add_video_region_of_interest_meta_id(frame.get(), 0, 0, 0, 9, 9);

    for (int pass = 0; pass < 2; ++pass) {
        auto results = readResults(frame.get(), kRoiPicture).value_or(vision::Results());
        EXPECT_TRUE(results.inferred);
        ASSERT_EQ(results.objects.size(), 2u);
        vision::Object &object = results.objects[0];
        EXPECT_EQ(object.kind.label, "face");
        EXPECT_EQ(object.kind.classId, 4);
        EXPECT_EQ(object.kind.score, 0.5f);
        EXPECT_EQ(object.box, (vision::Box{190, 10, 10, 40}));
        EXPECT_EQ(object.findings.classes.at(0).label, "adult");
        EXPECT_FALSE(results.objects[1].parentId);
        object.findings.classes.resize(2, {"mood", "calm", 0, 1});
        writeResults(frame.get(), results, kRoiPicture);
    }
    EXPECT_EQ(roisOn(frame.get()).size(), 3u);
    EXPECT_EQ(placeOfRoi(face), (Place{190, 10, 30, 40}));
    EXPECT_EQ(roiFields(face, "detection", "confidence").size(), 1u);
    EXPECT_THAT(roiFields(face, "classification", "label"), ElementsAre("calm"));
}

TEST(RoiMeta, BoundsTurnedBoxesAndSurvivesBrokenOnes)
{
    const BufferPtr frame = emptyFrame();
    writeResults(frame.get(),
                 {.objects = {{.id = 0, .box = {80, 40, 40, 20}, .angle = float(G_PI_2)},
                              {.id = 1, .box = {NAN, -INFINITY, 1e30f, NAN}}}},
                 kRoiPicture);
    EXPECT_EQ(placeOfRoi(roisOn(frame.get()).at(0)), (Place{90, 30, 20, 40}));
}

} // namespace
} // namespace onnxinfer::gst
