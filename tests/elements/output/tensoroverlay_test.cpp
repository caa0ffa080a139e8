#include "tests/elements/output/support.h"

#include <cmath>
#include <set>

namespace onnxinfer::gst {
namespace {

using namespace ::testing;
using vision::Results;

/// Class 0 is green.
constexpr uint32_t kGreen = 0x2ee66b;

GstVideoInfo videoInfo(int width, int height, GstVideoFormat format = GST_VIDEO_FORMAT_RGB)
{
    GstVideoInfo info;
    gst_video_info_set_format(&info, format, width, height);
    return info;
}

BufferPtr zeroFrame(const GstVideoInfo &info)
{
    BufferPtr frame(gst_buffer_new_allocate(nullptr, info.size, nullptr));
    gst_buffer_memset(frame.get(), 0, 0, info.size);
    return frame;
}

/// A frame in RGB, by GStreamer's own conversion.
class Picture {
public:
    Picture(const GstVideoInfo &info, GstBuffer *frame)
        : width_(info.width), pixels_(size_t(info.width) * info.height)
    {
        const GstVideoInfo rgb = videoInfo(info.width, info.height, GST_VIDEO_FORMAT_BGRx);
        const BufferPtr converted = zeroFrame(rgb);
        {
            MappedFrame from(info, frame, GST_MAP_READ);
            MappedFrame to(rgb, converted.get(), GST_MAP_WRITE);
            const Handle<GstVideoConverter, gst_video_converter_free> converter(
                gst_video_converter_new(&info, &rgb, nullptr));
            gst_video_converter_frame(converter.get(), from.get(), to.get());
        }
        gst_buffer_extract(converted.get(), 0, pixels_.data(), rgb.size);
    }

    uint32_t at(int x, int y) const { return GUINT32_FROM_LE(pixels_[y * width_ + x]) & 0xffffff; }

    /// The box around all that is not black.
    vision::Rect bounds() const
    {
        const int height = int(pixels_.size()) / width_;
        int left = width_, top = height, right = 0, bottom = 0;
        for (int y = 0; y < height; ++y) {
            for (int x = 0; x < width_; ++x) {
                if (at(x, y) == 0)
                    continue;
                left = std::min(left, x);
                top = std::min(top, y);
                right = std::max(right, x + 1);
                bottom = y + 1;
            }
        }
        return right > 0 ? vision::Rect{left, top, right - left, bottom - top} : vision::Rect{};
    }

    bool operator==(const Picture &) const = default;

private:
    int width_;
    std::vector<uint32_t> pixels_;
};

HarnessPtr overlayFor(const GstVideoInfo &info)
{
    HarnessPtr harness(gst_harness_new("tensoroverlay"));
    gst_harness_set_src_caps(harness.get(), gst_video_info_to_caps(&info));
    return harness;
}

BufferPtr pass(const HarnessPtr &harness, BufferPtr frame, const Results &results)
{
    const GstVideoInfo info =
        parseVideoCaps(CapsPtr(gst_pad_get_current_caps(harness->srcpad)).get());
    writeResults(frame.get(), results, frameWindow(info, frame.get()).picture);
    return BufferPtr(gst_harness_push_and_pull(harness.get(), frame.release()));
}

Picture draw(const GstVideoInfo &info, const Results &results, const char *rotation = "rotate-0")
{
    const HarnessPtr harness = overlayFor(info);
    gst_harness_push_event(harness.get(), rotationTag(rotation).release());
    return {info, pass(harness, zeroFrame(info), results).get()};
}

Results oneObject(vision::Box box, const std::string &label = "cat")
{
    return {.inferred = true, .objects = {{.kind = {"m", label, 0, 0.9f}, .box = box}}};
}

TEST(TensorOverlay, DrawsAnOutlineATagAndDots)
{
    Results results = oneObject({20, 40, 100, 50});
    results.objects[0].findings.keypoints = {{{60.5f, 60.5f}, 1}, {{80.5f, 60.5f}, 0}};
    const Picture picture = draw(videoInfo(160, 120), results);
    for (const auto &[x, y] :
         {std::pair{20, 60}, {119, 60}, {100, 40}, {60, 89}, {60, 60}, {20, 35}})
        EXPECT_EQ(picture.at(x, y), kGreen) << x << "," << y;
    for (const auto &[x, y] : {std::pair{19, 60}, {21, 60}, {120, 60}, {60, 90}, {80, 60}})
        EXPECT_EQ(picture.at(x, y), 0u) << x << "," << y;
}

/// The left half of `box`, as a mask of two cells.
vision::Mask leftHalfOf(const vision::Box &box)
{
    return {2,
            1,
            std::make_shared<std::vector<float>>(std::vector<float>{1, -1}),
            0,
            {box.w / 2, 0, box.x, 0, box.h, box.y},
            box};
}

TEST(TensorOverlay, BlendsAMaskInEveryFormatAndRotation)
{
    const vision::Box box{21, 31, 60, 50};
    Results results = oneObject(box);
    results.objects[0].findings.mask = leftHalfOf(box);
    for (const GstVideoFormat format :
         {GST_VIDEO_FORMAT_RGB, GST_VIDEO_FORMAT_I420, GST_VIDEO_FORMAT_YUY2,
          GST_VIDEO_FORMAT_P010_10LE, GST_VIDEO_FORMAT_I420_10BE}) {
        const GstVideoInfo info = videoInfo(161, 121, format);
        const uint32_t before = draw(info, {}).at(35, 55);
        for (const char *rotation : {"rotate-0", "rotate-90", "rotate-180", "flip-rotate-270"}) {
            SCOPED_TRACE(fmt::format("{} {}", gst_video_format_to_string(format), rotation));
            const Picture picture = draw(info, results, rotation);
            EXPECT_THAT(picture.at(35, 55) >> 8 & 0xff,
                        AllOf(Gt((before >> 8 & 0xff) + 20), Lt((kGreen >> 8 & 0xff) - 20)));
            EXPECT_EQ(picture.at(65, 55), before);
        }
    }
}

TEST(TensorOverlay, DrawsATurnedBox)
{
    // Its long sides run down to the right.
    Results results = oneObject({40, 50, 80, 20});
    results.objects[0].angle = std::atan2(3.0f, 4.0f);
    const Picture picture = draw(videoInfo(160, 120), results);
    EXPECT_NE(picture.at(80 + 16 + 6, 60 + 12 - 8), 0u);
    EXPECT_NE(picture.at(80 + 32, 60 + 24), 0u);
    for (const auto &[x, y] : {std::pair{80, 60}, {119, 50}, {40, 69}})
        EXPECT_EQ(picture.at(x, y), 0u) << x << "," << y;
}

TEST(TensorOverlay, JoinsTheVisibleKeypointsOfABody)
{
    Results results{.findings = {.keypoints = std::vector<vision::Keypoint>(17)}};
    std::vector<vision::Keypoint> &points = results.findings.keypoints;
    points[5] = {{20.5f, 20.5f}, 1};
    points[6] = {{60.5f, 20.5f}, 1};
    points[7] = {{20.5f, 60.5f}, 0.1f};
    const Picture picture = draw(videoInfo(160, 120), results);
    EXPECT_EQ(picture.at(40, 20), kGreen);
    EXPECT_EQ(picture.at(20, 40), 0u);
    points.emplace_back();
    EXPECT_EQ(draw(videoInfo(160, 120), results).at(40, 20), 0u);
}

TEST(TensorOverlay, ColoursEachTrackAndDashesAPrediction)
{
    const auto leftSide = [](int64_t track, int classId, bool predicted) {
        const Picture picture =
            draw(videoInfo(160, 120), {.objects = {{.kind = {.classId = classId},
                                                    .box = {20, 40, 100, 50},
                                                    .trackId = track,
                                                    .predicted = predicted}}});
        std::set<uint32_t> colours;
        for (int y = 40; y < 90; ++y)
            colours.insert(picture.at(20, y));
        return colours;
    };
    EXPECT_THAT(leftSide(1, 5, false), ElementsAre(kGreen));
    EXPECT_THAT(leftSide(2, 5, false), ElementsAre(Ne(kGreen)));
    EXPECT_THAT(leftSide(1, 0, true), ElementsAre(0, kGreen));
}

TEST(TensorOverlay, DrawsEachFindingOfTheFrameAndTheTextOfAnObject)
{
    const GstVideoInfo info = videoInfo(160, 120);
    for (const vision::Findings &findings : std::vector<vision::Findings>{
             {.text = "<b>\"&"}, {.embedding = {1}}, {.mask = leftHalfOf({0, 0, 160, 120})}})
        EXPECT_NE(draw(info, {.findings = findings}).bounds(), vision::Rect{});

    Results results = oneObject({20, 40, 10, 10});
    results.objects[0].findings.text = "a";
    const int narrow = draw(info, results).bounds().width;
    results.objects[0].findings.text = "<b>a</b>";
    EXPECT_GT(draw(info, results).bounds().width, 2 * narrow);
}

TEST(TensorOverlay, TakesUpFromTheModelRatherThanTheTag)
{
    const GstVideoInfo info = videoInfo(160, 120);
    Results results = oneObject({40, 40, 60, 40});
    const vision::Rect upright = draw(info, results).bounds();
    ASSERT_NE(draw(info, results, "rotate-90").bounds(), upright);
    results.orientation = vision::Orientation::Identity;
    EXPECT_EQ(draw(info, results, "rotate-90").bounds(), upright);
}

TEST(TensorOverlay, DrawsTheSameColourInEveryFormat)
{
    const CapsPtr caps = readableVideoCaps();
    const GValue *formats =
        gst_structure_get_value(gst_caps_get_structure(caps.get(), 0), "format");
    // A tag that is nearly all background, and one in the last odd row and column.
    Results results = oneObject({0, 0, 161, 121}, std::string(20, ' '));
    results.objects.push_back(oneObject({160, 120, 1, 1}).objects[0]);
    for (unsigned i = 0; i < gst_value_list_get_size(formats); ++i) {
        const char *name = g_value_get_string(gst_value_list_get_value(formats, i));
        const GstVideoInfo info = videoInfo(161, 121, gst_video_format_from_string(name));
        const uint32_t expected = GST_VIDEO_INFO_IS_GRAY(&info) ? 0xa1a1a1 : kGreen;
        const uint32_t drawn = draw(info, results).at(16, 5);
        // GStreamer's 8-bit YUV conversion is itself off by up to 5.
        for (const int shift : {0, 8, 16})
            EXPECT_NEAR(drawn >> shift & 0xff, expected >> shift & 0xff, 6) << name;
    }
}

TEST(TensorOverlay, LeavesAFrameWithNothingToDrawAlone)
{
    const GstVideoInfo info = videoInfo(64, 48);
    const HarnessPtr harness = overlayFor(info);
    for (const bool inferred : {false, true}) {
        const BufferPtr frame = zeroFrame(info);
        if (inferred)
            writeResults(frame.get(), {.inferred = true}, {0, 0, 64, 48});
        EXPECT_EQ(BufferPtr(gst_harness_push_and_pull(harness.get(), ref(frame.get()).release())),
                  frame);
    }
}

TEST(TensorOverlay, DrawsInPlaceUnlessThePixelsAreShared)
{
    const GstVideoInfo info = videoInfo(64, 48);
    const HarnessPtr harness = overlayFor(info);
    BufferPtr frame = zeroFrame(info);
    const GstMemory *memory = gst_buffer_peek_memory(frame.get(), 0);

    pass(harness, BufferPtr(gst_buffer_copy(frame.get())), oneObject({8, 8, 8, 8}));
    EXPECT_EQ(Picture(info, frame.get()).bounds(), vision::Rect{});
    frame = pass(harness, std::move(frame), oneObject({8, 8, 8, 8}));
    EXPECT_EQ(gst_buffer_peek_memory(frame.get(), 0), memory);
    EXPECT_TRUE(readResults(frame.get(), {0, 0, 64, 48}));
}

TEST(TensorOverlay, StaysInsideTheCropOfAPaddedBuffer)
{
    const GstVideoInfo whole = videoInfo(201, 150);
    BufferPtr frame = zeroFrame(whole);
    gst_buffer_add_video_meta(frame.get(), GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_RGB, 201,
                              150);
    GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta(frame.get());
    crop->x = 30;
    crop->y = 20;
    crop->width = 100;
    crop->height = 80;
    frame = pass(overlayFor(videoInfo(100, 80)), std::move(frame),
                 oneObject({0, -5, 500, 500}, std::string(5000, 'W')));
    EXPECT_EQ(Picture(whole, frame.get()).bounds(), (vision::Rect{30, 20, 100, 80}));
}

TEST(TensorOverlay, TextIsUprightOnceTheFrameIsRotated)
{
    const Picture upright = draw(videoInfo(160, 120), oneObject({20, 40, 100, 50}));
    const Picture right = draw(videoInfo(120, 160), oneObject({40, 40, 50, 100}), "rotate-90");
    const Picture left = draw(videoInfo(120, 160), oneObject({30, 20, 50, 100}), "rotate-270");
    const Picture over = draw(videoInfo(160, 120), oneObject({40, 30, 100, 50}), "rotate-180");
    for (int y = 0; y < 120; ++y) {
        for (int x = 0; x < 160; ++x) {
            ASSERT_THAT(
                (std::array{right.at(y, 159 - x), left.at(119 - y, x), over.at(159 - x, 119 - y)}),
                Each(upright.at(x, y)));
        }
    }
}

TEST(TensorOverlay, TextIsPlainAndGrowsWithTheFrame)
{
    const auto tag = [](int width, int height, const char *label) {
        return draw(videoInfo(width, height), {.findings = {.classes = {{"m", label, 7, 0.5f}}}});
    };
    EXPECT_GT(tag(320, 240, "<b>a</b>").bounds().width, tag(320, 240, "aaa").bounds().width);
    EXPECT_EQ(tag(320, 240, ""), tag(320, 240, "class 7"));
    EXPECT_GE(tag(160, 120, "a").bounds().height, 10);
    EXPECT_GE(tag(1920, 1080, "a").bounds().height, 28);
}

TEST(TensorOverlay, CopesWithAnyResultsOnAnyFrame)
{
    Results results;
    for (const float value : {NAN, INFINITY, -1e30f, 1e30f, -1.0f, 0.0f, 0.5f}) {
        for (const vision::Box box : {vision::Box{value, 0, 5, 5}, {0, 0, value, value}}) {
            results.objects.push_back({.kind = {"m", "\xff شخص\n人 🐈", -1, value},
                                       .box = box,
                                       .findings = {.keypoints = {{{value, value}, 1}}}});
            results.objects.push_back(
                {.box = box,
                 .angle = value,
                 .predicted = true,
                 .findings = {.keypoints = {17, {{value, 0}, 1}}, .mask = leftHalfOf(box)}});
        }
    }
    for (const int side : {1, 3, 64})
        EXPECT_NE(draw(videoInfo(side, side), results).at(0, 0), 0u);
}

TEST(TensorOverlay, PassesCapsAndAllocationThrough)
{
    const GstVideoInfo info = videoInfo(64, 48, GST_VIDEO_FORMAT_NV12);
    const HarnessPtr harness = overlayFor(info);
    gst_harness_set_sink_caps_str(harness.get(), "video/x-raw,format=NV12,width=64");
    EXPECT_THAT(toString(CapsPtr(gst_pad_peer_query_caps(harness->srcpad, nullptr)).get()),
                AllOf(HasSubstr("format=(string)NV12"), HasSubstr("width=(int)64")));

    gst_harness_add_propose_allocation_meta(harness.get(), GST_VIDEO_META_API_TYPE, nullptr);
    const QueryPtr query(
        gst_query_new_allocation(CapsPtr(gst_video_info_to_caps(&info)).get(), FALSE));
    ASSERT_TRUE(gst_pad_peer_query(harness->srcpad, query.get()));
    EXPECT_TRUE(gst_query_find_allocation_meta(query.get(), GST_VIDEO_META_API_TYPE, nullptr));
}

TEST(TensorOverlay, DrawsAfterEveryRestart)
{
    const GstVideoInfo info = videoInfo(64, 48);
    const ObjectPtr<GstElement> overlay(
        GST_ELEMENT(gst_object_ref_sink(gst_element_factory_make("tensoroverlay", nullptr))));
    for (int run = 0; run < 100; ++run) {
        const HarnessPtr harness(gst_harness_new_with_element(overlay.get(), "sink", "src"));
        gst_harness_set_src_caps(harness.get(), gst_video_info_to_caps(&info));
        const BufferPtr frame = pass(harness, zeroFrame(info), oneObject({8, 20, 8, 8}));
        ASSERT_EQ(Picture(info, frame.get()).at(8, 24), kGreen);
    }
}

} // namespace
} // namespace onnxinfer::gst
