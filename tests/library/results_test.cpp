// OnnxInferResults: reading, changing and the probe.
#include "tests/library/support.h"

#include <gst/video/video.h>

#include <cmath>

namespace onnxinfer::gst {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

class LibraryResults : public ::testing::Test {
protected:
    /// Finds "left" in the top left quarter, and "right" in the bottom right one.
    std::string detecting(int frames) const
    {
        return wideVideo(frames) +
               inferring(models.quarters(), "labels-file=" + models.file("names", "left\nright\n"));
    }

    /// The lines that tensorjson writes after a probe has done `change` to each frame.
    static Json afterProbe(const std::string &line, std::function<void(OnnxInferResults *)> change)
    {
        Pipeline pipeline(line + " ! identity name=tap ! " + kJsonSink);
        const ObjectPtr<GstPad> pad(gst_element_get_static_pad(pipeline.element("tap"), "src"));
        onnx_infer_add_results_probe(
            pad.get(),
            [](GstBuffer *, OnnxInferResults *results, void *data) {
                (*static_cast<decltype(change) *>(data))(results);
            },
            &change, nullptr);
        return pipeline.run();
    }

    Models models;
};

TEST_F(LibraryResults, HaveTheEventsCountsAndZones)
{
    const std::string rules =
        models.file("r", "[line door]\npoints=0,0;1,0\n[mask corner]\npoints=0,0;0.1,0;0,0.1\n"
                         "[zone all]\npoints=0,0;1,0;1,1;0,1\nlabels=right\n");
    const SamplePtr sample = firstSample(
        detecting(2) + " ! tensortrack confirm-ms=0 still-ms=0 ! tensorevents rules=" + rules);
    const ResultsPtr results(onnx_infer_results_from_sample(sample.get()));
    const auto events = takeItems<OnnxInferEvent>(onnx_infer_results_get_events(results.get()));
    using ::testing::FieldsAre, ::testing::StrEq;
    ASSERT_EQ(events.size(), 3);
    EXPECT_THAT(events[2],
                FieldsAre(StrEq("enter"), 2, StrEq("right"), StrEq("all"), StrEq(""), -1));
    EXPECT_THAT(takeItems<OnnxInferCounts>(onnx_infer_results_get_counts(results.get())),
                ElementsAre(FieldsAre(StrEq("door"), FALSE, 0, 0, 0, 0),
                            FieldsAre(StrEq("all"), TRUE, 0, 0, 1, 1)));
    const auto right =
        takeItems<OnnxInferObject>(onnx_infer_results_get_objects(results.get())).at(1);
    EXPECT_TRUE(right.stationary && !right.tentative);
    const Handle<char *, g_strfreev> zones(onnx_infer_results_get_zones(results.get(), right.id));
    EXPECT_STREQ(*zones, "all");
}

TEST_F(LibraryResults, AProbeSeesEachFrameOfAList)
{
    Pipeline pipeline("appsrc name=in format=time ! " + kJsonSink);
    const ObjectPtr<GstPad> pad(gst_element_get_static_pad(pipeline.element("in"), "src"));
    onnx_infer_add_results_probe(
        pad.get(),
        [](GstBuffer *frame, OnnxInferResults *results, void *) {
            onnx_infer_results_add_object(results, "door", -1, 1, float(frame->pts), 0, 4, 4);
        },
        nullptr, nullptr);
    pipeline.setCaps(rgbCaps(8, 8));
    pipeline.setState(GST_STATE_PLAYING);
    const MiniObjectPtr<GstBufferList> list(gst_buffer_list_new());
    for (const GstClockTime pts : {1, 2})
        gst_buffer_list_add(list.get(), solidFrame(8, 8, 0, pts).release());
    GstFlowReturn flow = GST_FLOW_ERROR;
    g_signal_emit_by_name(pipeline.element("in"), "push-buffer-list", list.get(), &flow);
    EXPECT_EQ(column(pipeline.finish(), "/objects/0/x"), "[1, 2]"_json);
    EXPECT_FALSE(ResultsPtr(onnx_infer_results_from_buffer(gst_buffer_list_get(list.get(), 0))))
        << "the application's own list has changed";
}

TEST_F(LibraryResults, ABufferGivesItsObjectsInTheFramesPixels)
{
    const SamplePtr sample = firstSample(detecting(1) + " ! tensortrack");
    const ResultsPtr results(onnx_infer_results_from_buffer(gst_sample_get_buffer(sample.get())));
    ASSERT_TRUE(results);
    EXPECT_TRUE(onnx_infer_results_is_inferred(results.get()));
    auto objects = takeItems<OnnxInferObject>(onnx_infer_results_get_objects(results.get()));
    ASSERT_EQ(objects.size(), 2u);
    std::ranges::sort(objects, {}, &OnnxInferObject::class_id);
    const OnnxInferObject &right = objects[1];
    EXPECT_STREQ(right.label, "right");
    EXPECT_STREQ(right.model, "quarters");
    EXPECT_THAT((std::array{right.x, right.y, right.w, right.h}),
                ::testing::Pointwise(::testing::FloatNear(0.01f), {160, 80, 160, 80}));
    EXPECT_EQ(right.parent_id, ONNX_INFER_FRAME);
    EXPECT_GT(right.track_id, 0);
    EXPECT_FALSE(right.predicted);
}

TEST_F(LibraryResults, TheJsonIsTensorjsonsWithoutTheFramesNumber)
{
    const std::string line = detecting(3) + " ! videoscale ! video/x-raw,width=160,height=80";
    Json read = Json::array();
    Json written = afterProbe(line, [&](auto *results) { read.push_back(jsonOf(results)); });
    ASSERT_EQ(written.size(), 3u);
    for (Json &frame : written)
        frame.erase("frame");
    EXPECT_EQ(read, written);

    const SamplePtr sample = firstSample(line);
    GstBuffer *buffer = gst_sample_get_buffer(sample.get());
    EXPECT_EQ(jsonOf(ResultsPtr(onnx_infer_results_from_sample(sample.get())).get()), written[0]);
    EXPECT_EQ(jsonOf(ResultsPtr(onnx_infer_results_from_buffer(buffer)).get()), written[0]);
}

TEST_F(LibraryResults, AFrameThatNoDetectorSawHasNone)
{
    const SamplePtr sample = firstSample(wideVideo(1));
    EXPECT_EQ(onnx_infer_results_from_sample(sample.get()), nullptr);
    EXPECT_EQ(onnx_infer_results_from_buffer(gst_sample_get_buffer(sample.get())), nullptr);
}

TEST_F(LibraryResults, AnotherDetectorsBoxIsReadWithoutAnySize)
{
    const BufferPtr buffer(gst_buffer_new());
    gst_buffer_add_video_region_of_interest_meta(buffer.get(), "dog", 3000, 20, 30, 40);
    const Json json = jsonOf(ResultsPtr(onnx_infer_results_from_buffer(buffer.get())).get());
    EXPECT_FALSE(json.contains("width"));
    EXPECT_EQ(json["objects"][0]["label"], "dog");
    EXPECT_EQ(boxIn(json["objects"][0]), Json({3000, 20, 30, 40}));
}

TEST_F(LibraryResults, WhatAProbeAddsReachesLaterElements)
{
    const Json lines = afterProbe(detecting(1), [](OnnxInferResults *results) {
        const int id =
            onnx_infer_results_add_object(results, "\"zone\"\xff", 7, 0.5f, 300, -10, 50, 30);
        onnx_infer_results_add_class(results, id, "busy", 1, 0.25f);
        onnx_infer_results_add_keypoint(results, id, 310, 5, 1);
        onnx_infer_results_add_keypoint(results, id, NAN, 5, 1);
        onnx_infer_results_set_text(results, id, "EXIT", 0.75f);
        const float embedding[] = {0.5f, -1};
        onnx_infer_results_set_embedding(results, ONNX_INFER_FRAME, embedding, 2);
    });
    EXPECT_EQ(lines[0]["objects"][2], Json::parse(R"({
        "id": 2, "label": "\"zone\"\ufffd", "class_id": 7, "score": 0.5,
        "x": 300, "y": 0, "w": 20, "h": 20,
        "classes": [{"label": "busy", "class_id": 1, "score": 0.25}],
        "keypoints": [[310, 5, 1], [0, 0, 0]], "text": "EXIT", "text_score": 0.75})"));
    EXPECT_EQ(lines[0]["embedding"], Json({0.5, -1}));
}

TEST_F(LibraryResults, AProbeCanPutBoxesOnPlainVideoButNotBrokenOnes)
{
    const Json lines = afterProbe(wideVideo(1), [](OnnxInferResults *results) {
        EXPECT_FALSE(onnx_infer_results_is_inferred(results));
        onnx_infer_results_add_object(results, "nan", 0, 1, NAN, 0, 5, 5);
        onnx_infer_results_add_object(results, "outside", 0, 1, 400, 0, 5, 5);
        onnx_infer_results_set_angle(
            results, onnx_infer_results_add_object(results, "negative", 0, 1, 9, 9, -5, 5), 1);
        onnx_infer_results_set_angle(
            results, onnx_infer_results_add_object(results, "no angle", 0, 1, 9, 9, 5, 5), NAN);
        onnx_infer_results_set_angle(
            results, onnx_infer_results_add_object(results, "good", 0, NAN, 9, 9, 5, 5), 0.5f);
    });
    EXPECT_EQ(column(lines[0]["objects"], "/label"), Json::array({"good"}));
    EXPECT_EQ(lines[0]["objects"][0]["angle"], 0.5);
    EXPECT_EQ(lines[0]["objects"][0]["score"], 0);
}

TEST_F(LibraryResults, FindingsAreReadBackAsTheyWereSet)
{
    const SamplePtr sample = firstSample(detecting(1));
    const BufferPtr frame(gst_buffer_copy_deep(gst_sample_get_buffer(sample.get())));
    ResultsPtr results(onnx_infer_results_from_sample(sample.get()));
    const int id = onnx_infer_results_add_object(results.get(), nullptr, -1, 1, 158, 10, 4, 2);
    const guint8 leftHalf[] = {1, 0};
    const float embedding[] = {3, 4};
    onnx_infer_results_set_mask(results.get(), id, leftHalf, 2, 2, 158, 10, 4, 2);
    onnx_infer_results_set_embedding(results.get(), id, embedding, 2);
    onnx_infer_results_set_text(results.get(), id, "word", 0.5f);
    onnx_infer_results_add_keypoint(results.get(), id, 1, 2, 0.5f);
    onnx_infer_results_add_class(results.get(), ONNX_INFER_FRAME, "day", 3, 0.5f);
    ASSERT_TRUE(onnx_infer_results_attach(results.get(), frame.get(), nullptr));

    results.reset(onnx_infer_results_from_buffer(frame.get()));
    int x = 0, y = 0, width = 0, height = 0;
    g_autoptr(GBytes) mask =
        onnx_infer_results_get_mask(results.get(), id, &x, &y, &width, &height);
    ASSERT_THAT((std::array{x, y, width, height}), ElementsAre(158, 10, 4, 2));
    const auto *pixels = static_cast<const guint8 *>(g_bytes_get_data(mask, nullptr));
    EXPECT_THAT(std::vector(pixels, pixels + 8), ElementsAre(255, 255, 0, 0, 255, 255, 0, 0));
    EXPECT_EQ(onnx_infer_results_get_mask(results.get(), 0, &x, &y, &width, &height), nullptr);

    gsize length = 0;
    g_autofree float *values = onnx_infer_results_get_embedding(results.get(), id, &length);
    EXPECT_THAT(std::vector(values, values + length), ElementsAre(3, 4));
    float score = 0;
    EXPECT_STREQ(StringPtr(onnx_infer_results_get_text(results.get(), id, &score)).get(), "word");
    EXPECT_EQ(score, 0.5f);
    EXPECT_EQ(onnx_infer_results_get_text(results.get(), 0, nullptr), nullptr);
    EXPECT_THAT(takeItems<OnnxInferKeypoint>(onnx_infer_results_get_keypoints(results.get(), id)),
                ElementsAre(::testing::FieldsAre(1, 2, 0.5f)));
    EXPECT_THAT(
        takeItems<OnnxInferClassification>(
            onnx_infer_results_get_classes(results.get(), ONNX_INFER_FRAME)),
        ElementsAre(::testing::FieldsAre(::testing::StrEq(""), ::testing::StrEq("day"), 3, 0.5f)));
    EXPECT_EQ(gst_buffer_get_n_meta(frame.get(), GST_VIDEO_REGION_OF_INTEREST_META_API_TYPE), 3u);
}

TEST_F(LibraryResults, ARemovedObjectTakesItsChildrenAlong)
{
    const std::string cascade =
        detecting(1) +
        " ! tensorconvert region=objects color-order=rgb scale=1 fit=stretch ! onnxinfer model=" +
        models.quarters() + " ! tensordecode";
    const Json lines =
        afterProbe(cascade, [](auto *results) { onnx_infer_results_remove_object(results, 0); });
    EXPECT_EQ(column(lines[0]["objects"], "/id"), Json({1, 4, 5}));
}

TEST_F(LibraryResults, ASharedBufferIsRefused)
{
    const SamplePtr sample = firstSample(detecting(1));
    const BufferPtr shared = ref(gst_sample_get_buffer(sample.get()));
    const ResultsPtr results(onnx_infer_results_from_buffer(shared.get()));
    g_autoptr(GError) error = nullptr;
    ASSERT_FALSE(onnx_infer_results_attach(results.get(), shared.get(), &error));
    EXPECT_THAT(error->message, HasSubstr("not writable"));
}

TEST_F(LibraryResults, ACallersMistakeIsLoggedAndChangesNothing)
{
    const ResultsPtr results(onnx_infer_results_from_sample(firstSample(detecting(1)).get()));
    const Json before = jsonOf(results.get());
    const guint8 cells[3] = {};
    g_test_expect_message("OnnxInfer", G_LOG_LEVEL_CRITICAL, "*add_class: there is no object 9");
    g_test_expect_message("OnnxInfer", G_LOG_LEVEL_CRITICAL, "*3 cells do not make rows of 2");
    onnx_infer_results_add_class(results.get(), 9, "lost", 0, 1);
    onnx_infer_results_set_mask(results.get(), 0, cells, 3, 2, 0, 0, 9, 9);
    g_test_assert_expected_messages_internal("OnnxInfer", __FILE__, __LINE__, __func__);
    EXPECT_EQ(jsonOf(results.get()), before);
}

} // namespace
} // namespace onnxinfer::gst
