#include "engine/vision/draw/canvas.h"
#include "tests/elements/output/support.h"

#include <cmath>
#include <functional>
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

    /// How many pixels of `area` have the colour.
    int count(uint32_t color, const vision::Rect &area) const
    {
        int found = 0;
        for (int y = area.y; y < area.y + area.height; ++y) {
            for (int x = area.x; x < area.x + area.width; ++x)
                found += at(x, y) == color;
        }
        return found;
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

using RuleKind = vision::Rule::Kind;

vision::RuleCounts ruleOf(RuleKind kind, const std::string &name, std::vector<vision::Point> points,
                          int width, int height, vision::Orientation orientation = {})
{
    return {std::make_shared<vision::Rule>(vision::Rule{kind, name, std::move(points)}),
            fromUprightFractions(orientation, width, height)};
}

/// An overlay on frames that are a tenth of a second apart.
struct Film {
    explicit Film(const char *property = "tags", const char *value = "true")
    {
        set(property, value);
    }

    void set(const char *property, const char *value) const
    {
        gst_util_set_object_arg(G_OBJECT(harness->element), property, value);
    }

    Picture next(const Results &results)
    {
        BufferPtr frame = zeroFrame(info);
        GST_BUFFER_PTS(frame.get()) = pts += 100 * GST_MSECOND;
        return {info, pass(harness, std::move(frame), results).get()};
    }

    GstVideoInfo info = videoInfo(320, 240);
    HarnessPtr harness = overlayFor(info);
    GstClockTime pts = 0;
};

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
    const CapsPtr caps = plainVideoCaps();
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
    for (const float value : {NAN, INFINITY, -1e30f, 0.0f, 1e5f}) {
        for (const RuleKind kind : {RuleKind::Line, RuleKind::Zone, RuleKind::Mask}) {
            results.rules.push_back(
                ruleOf(kind, "\xff", {{value, 0}, {1, value}, {0.5f, 1}}, 64, 64));
            results.rules.push_back(ruleOf(kind, "", {}, 64, 64));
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

TEST(TensorOverlay, TagsCanBeResizedAndTurnedOffWhilePlaying)
{
    Film film("text-size", "30");
    const Results results = oneObject({20, 100, 100, 50});
    EXPECT_THAT(100 - film.next(results).bounds().y, AllOf(Ge(30), Le(45)));
    film.set("text-size", "0");
    EXPECT_THAT(100 - film.next(results).bounds().y, AllOf(Ge(10), Le(15)));
    film.set("tags", "false");
    EXPECT_EQ(film.next(results).bounds(), (vision::Rect{20, 100, 100, 50}));
}

TEST(TensorOverlay, TagsLeaveSmallObjectsAndTheListVisible)
{
    Results results = oneObject({20, 60, 30, 30});
    results.objects.push_back({.id = 1, .kind = {.classId = 1}, .box = {30, 48, 12, 12}});
    const Picture crowded = Film().next(results);
    EXPECT_EQ(crowded.count(0, {32, 50, 8, 8}), 64);
    EXPECT_GT(crowded.count(kGreen, {20, 90, 40, 10}), 100);

    results = oneObject({0, 16, 30, 30});
    results.findings.text = "a long line";
    EXPECT_EQ(Film().next(results).count(kGreen, {0, 0, 320, 16}), 0);
}

TEST(TensorOverlay, ShowsOnlyTheCornersOfATentativeTrack)
{
    Results results = oneObject({20.5f, 40, 100, 80});
    results.objects[0].tentative = true;
    for (const std::optional<float> angle : {std::optional<float>(), {0.0f}}) {
        results.objects[0].angle = angle;
        const Picture picture = Film().next(results);
        EXPECT_EQ(picture.count(kGreen, {15, 105, 10, 10}), 10);
        EXPECT_EQ(picture.count(0, {15, 70, 10, 20}), 200);
    }
}

/// Track 1, whose feet are at (x, 100.5) times `scale`.
Results walkerAt(float x, float scale = 1)
{
    Results results{.objects = {{.box = {x - 5, 80.5f, 10, 20}, .trackId = 1}},
                    .liveTracks = {{1}}};
    transform(results, {.xx = scale, .yy = scale});
    return results;
}

/// It has walked from 20 to 100.
Film filmOfAWalk()
{
    Film film("trails", "true");
    film.set("tags", "false");
    for (int x = 20; x <= 100; x += 20)
        film.next(walkerAt(float(x)));
    return film;
}

TEST(TensorOverlay, DrawsATrailThatFadesAway)
{
    Film film = filmOfAWalk();
    const Picture picture = film.next(walkerAt(120));
    EXPECT_GT(picture.at(90, 100), picture.at(30, 100));
    EXPECT_GT(picture.at(30, 100), 0u);
    EXPECT_EQ(picture.at(30, 90), 0u);
    film.pts += 3 * GST_SECOND;
    EXPECT_EQ(film.next(walkerAt(120)).at(90, 100), 0u);

    Film plain;
    plain.next(walkerAt(20));
    EXPECT_EQ(plain.next(walkerAt(120)).at(70, 100), 0u);
}

TEST(TensorOverlay, ForgetsATrailWithItsTrackOrItsStream)
{
    const auto outlasts = [](const std::function<void(Film &)> &happen) {
        Film film = filmOfAWalk();
        happen(film);
        return film.next(walkerAt(120)).at(50, 100) != 0;
    };
    EXPECT_TRUE(outlasts([](Film &film) { film.next({.liveTracks = {{1}}}); }));
    EXPECT_FALSE(outlasts([](Film &film) { film.next({.liveTracks = {{2}}}); }));
    EXPECT_FALSE(outlasts([](Film &film) {
        gst_harness_push_event(film.harness.get(), gst_event_new_stream_start("next"));
    }));
    EXPECT_FALSE(outlasts([](Film &film) {
        GstSegment segment;
        gst_segment_init(&segment, GST_FORMAT_TIME);
        gst_harness_push_event(film.harness.get(), gst_event_new_segment(&segment));
    }));
}

TEST(TensorOverlay, KeepsATrailOnTheFeetAtAnotherSizeOrRotation)
{
    Film film = filmOfAWalk();
    film.info = videoInfo(640, 480);
    gst_harness_push_event(film.harness.get(),
                           gst_event_new_caps(CapsPtr(gst_video_info_to_caps(&film.info)).get()));
    const Picture larger = film.next(walkerAt(120, 2));
    EXPECT_NE(larger.at(100, 201), 0u);
    EXPECT_EQ(larger.at(50, 100), 0u);

    Film upsideDown("trails", "true");
    gst_harness_push_event(upsideDown.harness.get(), rotationTag("rotate-180").release());
    upsideDown.next(walkerAt(20));
    const Picture picture = upsideDown.next(walkerAt(220));
    EXPECT_NE(picture.at(120, 80), 0u);
    EXPECT_EQ(picture.at(120, 100), 0u);
}

TEST(TensorOverlay, PointsALinesArrowToTheRightOfOneWhoWalksAlongIt)
{
    // The head is the heavier end.
    const auto excessBelow = [](const vision::RuleCounts &rule, const char *rotation = "rotate-0") {
        const Picture picture = draw(videoInfo(320, 240), {.rules = {rule}}, rotation);
        return picture.count(0, {140, 100, 40, 20}) - picture.count(0, {140, 120, 40, 20});
    };
    const std::vector<vision::Point> east = {{0.2f, 0.5f}, {0.8f, 0.5f}};
    EXPECT_GT(excessBelow(ruleOf(RuleKind::Line, "a", east, 320, 240)), 10);
    EXPECT_LT(excessBelow(ruleOf(RuleKind::Line, "a", {east[1], east[0]}, 320, 240)), -10);
    EXPECT_LT(
        excessBelow(ruleOf(RuleKind::Line, "a", east, 320, 240, vision::Orientation::FlipVertical),
                    "flip-rotate-180"),
        -10);
}

TEST(TensorOverlay, LightsUpALineAndTheCountOfItsDirectionBriefly)
{
    constexpr uint32_t lit = 0xfff04d;
    using vision::Event;
    Results results{.rules = {ruleOf(RuleKind::Line, "a", {{0.5f, 0.1f}, {0.5f, 0.9f}}, 320, 240)}};
    Film film;
    const Picture calm = film.next(results);
    const auto litCount = [&](const char *rule, Event::Direction direction) {
        Results crossed = results;
        crossed.events = {{Event::Type::Cross, 1, "cat", rule, direction}};
        film.next(crossed);
        const Picture picture = film.next(results);
        film.pts += GST_SECOND;
        EXPECT_EQ(film.next(results), calm);
        return std::array{picture.at(160, 200) == lit, picture.count(lit, {150, 20, 8, 8}) > 0,
                          picture.count(lit, {170, 20, 8, 8}) > 0};
    };
    EXPECT_THAT(litCount("a", Event::Direction::Forward), ElementsAre(true, true, false));
    EXPECT_THAT(litCount("a", Event::Direction::Backward), ElementsAre(true, false, true));
    EXPECT_THAT(litCount("b", Event::Direction::Forward), Each(false));
}

TEST(TensorOverlay, ShowsEachRulesNameAndItsOwnCounts)
{
    using Counts = vision::RuleCounts;
    for (const RuleKind kind : {RuleKind::Line, RuleKind::Zone, RuleKind::Mask}) {
        const auto drawn = [&](const char *name, int64_t Counts::*count = nullptr) {
            Counts rule = ruleOf(kind, name, {{0.2f, 0.2f}, {0.8f, 0.2f}, {0.5f, 0.8f}}, 320, 240);
            if (count)
                rule.*count = 7;
            return draw(videoInfo(320, 240), {.rules = {rule}});
        };
        const Picture plain = drawn("a");
        EXPECT_NE(drawn("<span>a</span>"), plain);
        EXPECT_EQ(plain.at(160, 100) != 0, kind != RuleKind::Line);
        for (const auto count : {&Counts::forward, &Counts::backward})
            EXPECT_EQ(drawn("a", count) != plain, kind == RuleKind::Line);
        for (const auto count : {&Counts::inside, &Counts::entered})
            EXPECT_EQ(drawn("a", count) != plain, kind == RuleKind::Zone);
    }
}

TEST(TensorOverlay, TintsAZoneAlikeInEveryFormat)
{
    const CapsPtr caps = plainVideoCaps();
    const GValue *formats =
        gst_structure_get_value(gst_caps_get_structure(caps.get(), 0), "format");
    // It reaches past the last odd column.
    const Results results{
        .rules = {ruleOf(RuleKind::Zone, "", {{0.5f, -1}, {2, -1}, {2, 2}, {0.5f, 2}}, 161, 121)}};
    const uint32_t expected = draw(videoInfo(161, 121), results).at(130, 30);
    ASSERT_GT(expected & 0xff, 30u);
    for (unsigned i = 0; i < gst_value_list_get_size(formats); ++i) {
        const char *name = g_value_get_string(gst_value_list_get_value(formats, i));
        const GstVideoInfo info = videoInfo(161, 121, gst_video_format_from_string(name));
        BufferPtr frame = zeroFrame(info);
        {
            const MappedFrame mapped(info, frame.get(), GST_MAP_WRITE);
            drawing::Canvas(mapped.pixels(), {0, 0, 161, 121}, {}).fill({0, 0, 161, 121}, 0);
        }
        const Picture picture(info, pass(overlayFor(info), std::move(frame), results).get());
        for (const int shift : {0, 8, 16}) {
            EXPECT_LE(picture.at(30, 30) >> shift & 0xff, 4u) << name;
            const uint32_t wanted = GST_VIDEO_INFO_IS_GRAY(&info) ? 24 : expected >> shift & 0xff;
            EXPECT_NEAR(picture.at(130, 30) >> shift & 0xff, wanted, 6) << name;
        }
    }
}

} // namespace
} // namespace onnxinfer::gst
