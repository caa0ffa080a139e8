#include "gst/library/metas/region_text.h"
#include "tests/elements/output/support.h"

#include <random>

namespace onnxinfer::gst {
namespace {

using namespace ::testing;

class TensorRedact : public Test {
protected:
    using Bytes = std::vector<uint8_t>;

    TensorRedact()
    {
        gst_element_set_bus(harness_->element, bus_.get());
        set("style", "fill");
        set("margin", "0");
        setFormat(GST_VIDEO_FORMAT_GRAY8, 64, 48);
    }

    void set(const char *name, const char *value) const
    {
        gst_util_set_object_arg(G_OBJECT(harness_->element), name, value);
    }

    void setFormat(GstVideoFormat format, int width, int height)
    {
        gst_video_info_set_format(&info, format, width, height);
        info.fps_n = 10;
        gst_harness_set_src_caps(harness_.get(), gst_video_info_to_caps(&info));
    }

    void send(GstEvent *event) const { gst_harness_push_event(harness_.get(), event); }

    static vision::Results cats(std::initializer_list<vision::Box> boxes, bool isInferred = true)
    {
        static const auto labels =
            std::make_shared<std::vector<std::string>>(std::vector<std::string>{"cat", "dog"});
        vision::Results results{.inferred = isInferred, .stages = {{"m", isInferred, labels}}};
        for (const vision::Box &box : boxes)
            results.objects.push_back({.kind = {"m", "cat", 0, 1, 0}, .box = box});
        return results;
    }

    static vision::Results skip() { return cats({}, false); }

    static BufferPtr bufferOf(const Bytes &bytes)
    {
        return BufferPtr(gst_buffer_new_memdup(bytes.data(), bytes.size()));
    }

    static Bytes bytesOf(const BufferPtr &frame)
    {
        const MappedBuffer mapped(frame.get(), GST_MAP_READ);
        const auto *first = reinterpret_cast<const uint8_t *>(mapped.bytes().data());
        return {first, first + mapped.bytes().size()};
    }

    /// Null if the element refuses it.
    BufferPtr pass(BufferPtr frame, const std::optional<vision::Results> &results) const
    {
        if (results)
            writeResults(frame.get(), *results, frameWindow(info, frame.get()).picture);
        gst_harness_push(harness_.get(), frame.release());
        return BufferPtr(gst_harness_try_pull(harness_.get()));
    }

    /// How many pixels of a plain grey frame are filled.
    ptrdiff_t hidden(const std::optional<vision::Results> &results, uint8_t level = 200) const
    {
        return std::ranges::count(bytesOf(pass(bufferOf(Bytes(info.size, level)), results)), 0);
    }

    static vision::Object reading(int id, const char *label, vision::Box box, const char *text,
                                  std::optional<int> parentId = std::nullopt)
    {
        return {.id = id,
                .parentId = parentId,
                .kind = {"m", label, 0, 1, 0},
                .box = box,
                .findings = {.text = text}};
    }

    /// All that is left of it in the results, which the regions must agree with.
    std::set<std::string> textAfter(const std::optional<vision::Results> &results,
                                    BufferPtr frame = {}) const
    {
        frame = pass(frame ? std::move(frame) : bufferOf(Bytes(info.size, 200)), results);
        const auto left =
            readResults(frame.get(), {0, 0, info.width, info.height}).value_or(vision::Results());
        std::set<std::string> texts, ofRegions;
        for (const vision::Object &object : left.objects) {
            if (object.findings.text)
                texts.insert(*object.findings.text);
        }
        for (GstVideoRegionOfInterestMeta *region : regionsWithText(frame.get()))
            ofRegions.insert(gst_structure_get_string(
                gst_video_region_of_interest_meta_get_param(region, "text"), "label"));
        EXPECT_THAT(ofRegions, IsSupersetOf(texts));
        texts.merge(ofRegions);
        for (const vision::Object &object : left.objects) {
            for (const vision::Findings &earlier : object.findings.earlier)
                texts.insert(earlier.text.value_or(""));
        }
        if (left.findings.text)
            texts.insert(*left.findings.text);
        return texts;
    }

    /// The text of the next such message.
    std::string said(GstMessageType type) const
    {
        const MiniObjectPtr<GstMessage> message(gst_bus_pop_filtered(bus_.get(), type));
        if (!message)
            return "";
        GError *error = nullptr;
        (type == GST_MESSAGE_ERROR ? gst_message_parse_error
                                   : gst_message_parse_warning)(message.get(), &error, nullptr);
        return Handle<GError, g_error_free>(error)->message;
    }

    /// Four components of 16 bits for each pixel, alpha first, by GStreamer's own unpacking.
    std::vector<int> unpacked(const BufferPtr &frame) const
    {
        MappedFrame mapped(info, frame.get(), GST_MAP_READ);
        const bool isWide = gst_video_format_get_info(info.finfo->unpack_format)->bits > 8;
        std::vector<int> values;
        std::vector<uint16_t> line(size_t(info.width + 8) * 4);
        for (int y = 0; y < info.height; ++y) {
            info.finfo->unpack_func(info.finfo, GST_VIDEO_PACK_FLAG_NONE, line.data(),
                                    mapped.get()->data, info.stride, 0, y, info.width);
            for (int i = 0; i < info.width * 4; ++i)
                values.push_back(isWide ? line[i]
                                        : reinterpret_cast<uint8_t *>(line.data())[i] << 8);
        }
        return values;
    }

    /// Noise in the upper half of each component's range, as the format stores it.
    BufferPtr noise() const
    {
        std::minstd_rand random(1);
        BufferPtr frame = bufferOf(Bytes(info.size + 64));
        MappedFrame mapped(info, frame.get(), GST_MAP_WRITE);
        std::vector<uint16_t> line(size_t(info.width + 8) * 4);
        for (int y = 0; y < info.height; ++y) {
            std::ranges::generate(line, [&] { return random() >> 8 | 0x8080; });
            info.finfo->pack_func(info.finfo, GST_VIDEO_PACK_FLAG_NONE, line.data(), 0,
                                  mapped.get()->data, info.stride, info.chroma_site, y, info.width);
        }
        return frame;
    }

    static constexpr int kAllPixels = 64 * 48;
    GstVideoInfo info{};

private:
    BusPtr bus_{gst_bus_new()};
    HarnessPtr harness_{gst_harness_new("tensorredact")};
};

TEST_F(TensorRedact, HidesInEveryFormatAndLeavesTheRest)
{
    const CapsPtr caps = plainVideoCaps();
    const GValue *formats =
        gst_structure_get_value(gst_caps_get_structure(caps.get(), 0), "format");
    for (unsigned i = 0; i < gst_value_list_get_size(formats); ++i) {
        const char *name = g_value_get_string(gst_value_list_get_value(formats, i));
        setFormat(gst_video_format_from_string(name), 61, 45);
        const std::vector<int> before = unpacked(noise());
        for (const auto &[style, invert] :
             {std::pair{"fill", false}, {"fill", true}, {"blur", false}, {"pixelate", false}}) {
            set("style", style);
            set("invert", invert ? "true" : "false");
            send(
                gst_event_new_stream_start(g_intern_string(fmt::format("{}{}", i, style).c_str())));
            // It begins at odd pixels, and ends in the last row and column.
            const std::vector<int> after = unpacked(pass(noise(), cats({{13, 9, 48, 36}})));
            for (int at = 0; at < std::ssize(after); ++at) {
                const int x = at / 4 % 61, y = at / 4 / 61, c = at % 4;
                // Pixels may share their colour with as many as three neighbours.
                const bool isShown = invert ? x >= 16 && y >= 12 : x < 12 || y < 8;
                const bool isHidden = invert != (x >= 13 && y >= 9);
                if (isShown || c == 0 || c > int(colorComponents(*info.finfo))) {
                    ASSERT_EQ(after[at], before[at])
                        << name << " " << style << " " << x << "," << y;
                } else if (isHidden && style == std::string("fill")) {
                    const bool isYuv = GST_VIDEO_INFO_IS_YUV(&info);
                    ASSERT_EQ(after[at] >> 8, !isYuv ? 0 : c == 1 ? 16 : 128) << name;
                } else if (isHidden && (c == 1 || info.finfo->h_sub[c - 1] < 2)) {
                    ASSERT_NEAR(after[at] >> 8, 192, 26) << name << " " << style;
                }
            }
        }
    }
}

TEST_F(TensorRedact, LetsNothingOutOfTheFieldThatNoModelHasSeen)
{
    gst_video_info_set_interlaced_format(&info, GST_VIDEO_FORMAT_NV12,
                                         GST_VIDEO_INTERLACE_MODE_MIXED, 64, 48);
    send(gst_event_new_caps(CapsPtr(gst_video_info_to_caps(&info)).get()));
    constexpr guint kInterlaced = GST_VIDEO_BUFFER_FLAG_INTERLACED;
    Bytes stripes(info.size);
    for (size_t i = 0; i < stripes.size(); ++i)
        stripes[i] = i / 64 % 2 == 0 ? 100 : 200;
    const auto passed = [&](guint flags) {
        BufferPtr frame = bufferOf(stripes);
        GST_BUFFER_FLAG_SET(frame.get(), flags);
        return bytesOf(pass(std::move(frame), cats({})));
    };
    EXPECT_EQ(passed(0), stripes);
    EXPECT_EQ(passed(kInterlaced | GST_VIDEO_BUFFER_FLAG_TFF), Bytes(info.size, 100));
    EXPECT_EQ(passed(kInterlaced), Bytes(info.size, 200));
}

TEST_F(TensorRedact, PaintsWhiteOnHdrAtTheLevelOfBt2408)
{
    set("style", "fill");
    set("color", "0xffffff");
    for (const auto &[colorimetry, share] : {std::pair{"bt2100-pq", 0.58}, {"bt2100-hlg", 0.75}}) {
        gst_video_info_set_format(&info, GST_VIDEO_FORMAT_NV12, 64, 48);
        gst_video_colorimetry_from_string(&info.colorimetry, colorimetry);
        send(gst_event_new_caps(CapsPtr(gst_video_info_to_caps(&info)).get()));
        EXPECT_NEAR(bytesOf(pass(noise(), cats({{0, 0, 64, 48}}))).at(0), 16 + 219 * share, 1);
    }
}

TEST_F(TensorRedact, FillsWithItsColour)
{
    setFormat(GST_VIDEO_FORMAT_BGR, 4, 1);
    set("color", "0x102030");
    EXPECT_THAT(bytesOf(pass(bufferOf(Bytes(12, 9)), cats({{1, 0, 1, 1}}))),
                ElementsAre(9, 9, 9, 0x30, 0x20, 0x10, 9, 9, 9, 9, 9, 9));
}

TEST_F(TensorRedact, WritesInPlaceUnlessThePixelsAreShared)
{
    BufferPtr frame = bufferOf(Bytes(info.size, 200));
    const GstMemory *memory = gst_buffer_peek_memory(frame.get(), 0);
    EXPECT_THAT(bytesOf(pass(ref(frame.get()), std::nullopt)), Each(0));
    EXPECT_THAT(bytesOf(pass(BufferPtr(gst_buffer_copy(frame.get())), std::nullopt)), Each(0));
    EXPECT_THAT(bytesOf(frame), Each(200));
    frame = pass(std::move(frame), cats({{8, 8, 8, 8}}));
    EXPECT_EQ(gst_buffer_peek_memory(frame.get(), 0), memory);
}

TEST_F(TensorRedact, FindsThePictureInAPaddedBuffer)
{
    BufferPtr frame = bufferOf(Bytes(size_t(128) * 60, 200));
    gst_buffer_add_video_meta(frame.get(), GST_VIDEO_FRAME_FLAG_NONE, GST_VIDEO_FORMAT_GRAY8, 100,
                              60)
        ->stride[0] = 128;
    GstVideoCropMeta *crop = gst_buffer_add_video_crop_meta(frame.get());
    std::tie(crop->x, crop->y, crop->width, crop->height) = std::tuple(30, 10, 64, 48);
    const Bytes bytes = bytesOf(pass(std::move(frame), cats({{60, 5, 50, 2}})));
    EXPECT_EQ(std::ranges::count(bytes, 0), 8);
    EXPECT_EQ(std::ranges::find(bytes, 0) - bytes.begin(), 15 * 128 + 90);
}

TEST_F(TensorRedact, HidesAllOfAFrameWithoutResults)
{
    EXPECT_EQ(hidden(cats({})), 0);
    EXPECT_EQ(hidden(std::nullopt), kAllPixels);
    EXPECT_THAT(said(GST_MESSAGE_WARNING), HasSubstr("put tensordecode before"));
}

TEST_F(TensorRedact, TrustsNoResultsFromBeforeASeekANewStreamOrACut)
{
    EXPECT_EQ(hidden(cats({})), 0);
    EXPECT_EQ(hidden(skip(), 205), 0);
    EXPECT_EQ(hidden(skip(), 90), kAllPixels);
    EXPECT_EQ(hidden(skip(), 90), kAllPixels);

    EXPECT_EQ(hidden(cats({})), 0);
    EXPECT_EQ(hidden(skip()), 0);
    send(gst_event_new_stream_start("other"));
    EXPECT_EQ(hidden(skip()), kAllPixels);

    EXPECT_EQ(hidden(cats({})), 0);
    send(gst_event_new_flush_start());
    send(gst_event_new_flush_stop(TRUE));
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    send(gst_event_new_segment(&segment));
    EXPECT_EQ(hidden(skip()), kAllPixels);
}

TEST_F(TensorRedact, HoldsAnObjectOverAChangeOfSize)
{
    hidden(cats({{48, 32, 8, 8}}));
    setFormat(GST_VIDEO_FORMAT_GRAY8, 128, 96);
    const Bytes bytes = bytesOf(pass(bufferOf(Bytes(info.size, 200)), cats({})));
    EXPECT_EQ(bytes[72 * 128 + 104], 0);
    EXPECT_EQ(bytes[36 * 128 + 52], 200);
}

TEST_F(TensorRedact, RefusesALabelThatNothingReports)
{
    set("labels", "cats");
    EXPECT_EQ(pass(bufferOf(Bytes(info.size)), skip()), nullptr);
    EXPECT_THAT(said(GST_MESSAGE_ERROR), HasSubstr("The nearest: 'cat'"));
}

TEST_F(TensorRedact, KeepsItsLabelsIfNewOnesAreWrong)
{
    const vision::Results results = cats({{8, 8, 4, 4}});
    set("labels", "cat");
    EXPECT_EQ(hidden(results), 16);
    set("labels", "cta");
    EXPECT_EQ(hidden(results), 16);
    EXPECT_THAT(said(GST_MESSAGE_WARNING), HasSubstr("keeping the earlier settings"));
    set("labels", "dog");
    EXPECT_EQ(hidden(results), 0);
}

TEST_F(TensorRedact, RemovesTextThatWasReadInWhatItHides)
{
    set("labels", "cat");
    vision::Results results = cats({});
    results.findings.text = "frame";
    results.objects = {reading(0, "dog", {40, 30, 8, 8}, "far")};
    EXPECT_THAT(textAfter(results), ElementsAre("far", "frame"));

    results.objects.insert(results.objects.end(),
                           {reading(1, "dog", {0, 30, 8, 8}, "parent"),
                            reading(2, "cat", {8, 8, 8, 8}, "own", 1),
                            reading(3, "dog", {30, 0, 4, 4}, "child", 2),
                            reading(4, "dog", {50, 0, 4, 4}, "grandchild", 3),
                            reading(5, "dog", {0, 32, 4, 4}, "sibling", 1),
                            reading(6, "dog", {14, 14, 8, 8}, "overlapped"),
                            reading(7, "dog", {4, 19, 28, 2}, "slanted")});
    results.objects[2].findings.earlier = {{.text = "earlier"}};
    results.objects[3].predicted = true;
    // Only the upright box around it overlaps.
    results.objects[7].angle = -0.785f;
    EXPECT_THAT(textAfter(results), ElementsAre("far", "sibling", "slanted"));

    // The cat is missed, and stays hidden.
    vision::Results later = cats({});
    later.objects = {results.objects[0], results.objects[6]};
    EXPECT_THAT(textAfter(later), ElementsAre("far"));

    set("keep-text", "true");
    EXPECT_THAT(textAfter(results), SizeIs(10));
}

TEST_F(TensorRedact, RemovesTextThatTheTrackerRepeatsAfterItsSourceHasGone)
{
    set("labels", "cat");
    set("hold-ms", "0");
    vision::Results results = cats({});
    results.objects = {reading(0, "dog", {0, 0, 30, 30}, "repeated"),
                       reading(1, "dog", {40, 0, 9, 9}, "far"),
                       reading(2, "cat", {8, 8, 8, 8}, "own", 0)};
    results.objects[0].trackId = 1;
    results.objects[1].trackId = 2;
    results.liveTracks = {1, 2};
    EXPECT_THAT(textAfter(results), ElementsAre("far"));
    results.objects.pop_back();
    EXPECT_EQ(hidden(results), 0);
    EXPECT_THAT(textAfter(results), ElementsAre("far"));
}

TEST_F(TensorRedact, KeepsOnlyTheTextThatItShows)
{
    set("labels", "cat");
    vision::Results results = skip();
    results.findings.text = "frame";
    results.objects = {reading(0, "dog", {28, 20, 6, 6}, "inside"),
                       reading(1, "dog", {0, 0, 20, 20}, "astride")};
    EXPECT_THAT(textAfter(results), IsEmpty()) << "no model has looked, so all is hidden";

    set("invert", "true");
    results.stages = cats({}).stages;
    results.objects.push_back({.id = 2, .kind = {"m", "cat", 0, 1, 0}, .box = {10, 4, 44, 40}});
    textAfter(results);
    EXPECT_THAT(textAfter(results), ElementsAre("inside"));
}

TEST_F(TensorRedact, RemovesTextThatOtherElementsHaveRead)
{
    set("labels", "cat");
    BufferPtr frame = bufferOf(Bytes(info.size, 200));
    const auto addText = [](GstVideoRegionOfInterestMeta *region, const char *text) {
        gst_video_region_of_interest_meta_add_param(
            region, gst_structure_new("text", "label", G_TYPE_STRING, text, nullptr));
    };
    writeResults(frame.get(), cats({{8, 8, 8, 8}}), {0, 0, 64, 48});
    addText(gst_buffer_get_video_region_of_interest_meta_id(frame.get(), 0), "on ours");
    addText(gst_buffer_add_video_region_of_interest_meta(frame.get(), "cat", 30, 8, 8, 8),
            "on theirs");
    addText(gst_buffer_add_video_region_of_interest_meta(frame.get(), "dog", 30, 30, 8, 8), "far");
    // A second branch keeps its own.
    const BufferPtr shared = ref(frame.get());
    EXPECT_THAT(textAfter(std::nullopt, std::move(frame)), ElementsAre("far"));
    EXPECT_THAT(regionsWithText(shared.get()), SizeIs(3));
}

} // namespace
} // namespace onnxinfer::gst
