// Results through the elements that use GStreamer 1.28's matrix transform. The pixels are the
// judge.
#include "tests/elements/metadata/upstream.h"

#include <nlohmann/json.hpp>

#include <set>

namespace onnxinfer::gst {
namespace {

using LabelledPlaces = std::multiset<std::pair<std::string, Place>>;

class Moves : public ::testing::Test {
protected:
    /// Red, with a green patch inside and a blue one in a corner, each of which a model has found.
    std::string found()
    {
        return fmt::format(
            "videotestsrc num-buffers=1 pattern=red ! video/x-raw,format=RGBx,width=64,height=48 ! "
            "identity name=paint{0} ! tensorconvert color-order=rgb scale=1 fit=stretch ! "
            "onnxinfer model={1} ! tensordecode "
            "decoder=semantic labels-file={2} threshold=0",
            sources_++, model_, quoted(folder_.write("labels.txt", "background\ngreen\nblue\n")));
    }

    /// Keeps the frame that leaves `line`, and what our next element reads on it.
    void run(const std::string &line)
    {
        // Without an answer about allocation, videocrop moves the pixels.
        Pipeline pipeline(
            fmt::format("{} ! identity ! video/x-raw,format=RGBx ! identity name=last "
                        "drop-allocation=true ! {}",
                        line, kJsonSink));
        for (int i = 0; i < sources_; ++i)
            pipeline.probe(fmt::format("paint{}", i).c_str(), "src", GST_PAD_PROBE_TYPE_BUFFER,
                           paint);
        sources_ = 0;
        pipeline.probe("last", "src", GST_PAD_PROBE_TYPE_BUFFER, [&](GstPadProbeInfo *info) {
            frame.reset(gst_buffer_copy_deep(gst_pad_probe_info_get_buffer(info)));
            const ObjectPtr<GstPad> pad(
                gst_element_get_static_pad(pipeline.element("last"), "src"));
            gst_video_info_from_caps(&video, CapsPtr(gst_pad_get_current_caps(pad.get())).get());
        });
        const Json lines = pipeline.run();
        ASSERT_THAT(pipeline.errors, ::testing::IsEmpty());
        objects = lines.at(0)["objects"];
        pixels_ = valuesOf<uint8_t>(frame.get());
    }

    std::string colourAt(int x, int y) const
    {
        const uint8_t *pixel = &pixels_.at(4 * (size_t(y) * video.width + x));
        return pixel[1] > 128 ? "green" : pixel[2] > 128 ? "blue" : "background";
    }

    LabelledPlaces patches() const
    {
        LabelledPlaces places;
        const auto isLike = [&](int x, int y, const std::string &colour) {
            return x >= 0 && y >= 0 && x < video.width && y < video.height &&
                   colourAt(x, y) == colour;
        };
        for (int y = 0; y < video.height; ++y) {
            for (int x = 0; x < video.width; ++x) {
                const std::string colour = colourAt(x, y);
                if (colour == "background" || isLike(x - 1, y, colour) || isLike(x, y - 1, colour))
                    continue;
                Place place{x, y, 1, 1};
                while (isLike(x + place[2], y, colour))
                    ++place[2];
                while (isLike(x, y + place[3], colour))
                    ++place[3];
                places.emplace(colour, place);
            }
        }
        return places;
    }

    void expectAllOnThePatches(size_t count) const
    {
        LabelledPlaces ours, regions, detections;
        for (const Json &object : objects)
            ours.emplace(object["label"],
                         Place{object["x"], object["y"], object["w"], object["h"]});
        for (const Roi *roi : roisOn(frame.get())) {
            regions.emplace(g_quark_to_string(roi->roi_type), placeOfRoi(roi));
            EXPECT_EQ(roiFields(roi, "detection", "label_id").size(), 1u);
        }
        for (const auto &entry : entriesOn(frame.get(), gst_analytics_od_mtd_get_mtd_type()))
            detections.emplace(g_quark_to_string(gst_analytics_od_mtd_get_obj_type(&entry)),
                               placeOfEntry(entry));
        const LabelledPlaces truth = patches();
        EXPECT_EQ(truth.size(), count);
        EXPECT_EQ(ours, truth);
        EXPECT_EQ(regions, truth);
        EXPECT_EQ(detections, truth);

        std::vector<MaskEntry> masks;
        for (const auto &entry :
             entriesOn(frame.get(), gst_analytics_segmentation_mtd_get_mtd_type()))
            masks.emplace_back(entry);
        int wrong = 0;
        for (int y = 0; y < video.height; ++y) {
            for (int x = 0; x < video.width; ++x) {
                const auto mask = std::ranges::find_if(
                    masks, [&](const MaskEntry &entry) { return entry.valueAt(x, y) != 0; });
                wrong +=
                    (mask == masks.end() ? "background" : mask->labelAt(x, y)) != colourAt(x, y);
            }
        }
        // A mask is interpolated, which may round a corner off.
        EXPECT_LE(wrong, 4 * count);
    }

    BufferPtr frame;
    GstVideoInfo video{};
    Json objects;

private:
    static void paint(GstPadProbeInfo *info)
    {
        info->data = gst_buffer_make_writable(gst_pad_probe_info_get_buffer(info));
        const MappedBuffer mapped(gst_pad_probe_info_get_buffer(info), GST_MAP_WRITE);
        for (const auto &[channel, place] :
             {std::pair{1, Place{8, 4, 20, 12}}, std::pair{2, Place{48, 24, 16, 24}}}) {
            for (int y = place[1]; y < place[1] + place[3]; ++y) {
                for (int x = place[0]; x < place[0] + place[2]; ++x) {
                    mapped.bytes()[4 * (size_t(y) * 64 + x)] = std::byte{0};
                    mapped.bytes()[4 * (size_t(y) * 64 + x) + channel] = std::byte{255};
                }
            }
        }
    }

    test::ScratchFolder folder_;
    std::string model_ = quoted(test::ModelBuilder()
                                    .input("image", {DataType::Float32, {1, 3, 48, 64}})
                                    .node("Identity", {"image"}, {"scores"})
                                    .output("scores", {DataType::Float32, {1, 3, 48, 64}})
                                    .save(folder_.path() / "colours.onnx"));
    int sources_ = 0;
    std::vector<uint8_t> pixels_;
};

TEST_F(Moves, EveryMetaFollowsEachTurnAndMirror)
{
    for (const char *way : {"90r", "180", "90l", "horiz", "vert", "ul-lr", "ur-ll"}) {
        SCOPED_TRACE(way);
        run(fmt::format("{} ! videoflip video-direction={}", found(), way));
        expectAllOnThePatches(2);
    }
}

TEST_F(Moves, EveryMetaFollowsCropsBordersAndScaling)
{
    const std::string scale = "videoscale method=nearest-neighbour ! video/x-raw,";
    const std::pair<std::string, size_t> cases[] = {
        {"videoconvert ! video/x-raw,format=BGR ! videoconvert", 2},
        {"videocrop left=12 top=8 right=4", 2},
        {"videocrop right=20", 1},
        {"videobox left=-10 top=-6 right=8 bottom=-4", 2},
        {"videobox left=30 right=-30", 1},
        {scale + "width=128,height=128,pixel-aspect-ratio=1/1", 2},
        {"videoflip video-direction=90r ! videocrop top=12 ! " + scale + "width=96,height=104", 2}};
    for (const auto &[elements, count] : cases) {
        SCOPED_TRACE(elements);
        run(found() + " ! " + elements);
        expectAllOnThePatches(count);
    }
}

TEST_F(Moves, ACompositorJoinsTheResultsOfItsInputs)
{
    const std::string first = found();
    const std::string second = found();
    const std::string third = found();
    run(fmt::format(
        "{} ! mix.sink_0 {} ! mix.sink_1 {} ! videoflip video-direction=180 ! mix.sink_2 "
        "compositor name=mix background=black sink_1::xpos=70 sink_2::ypos=50 sink_2::xpos=-8 "
        "! video/x-raw,width=128,height=100",
        first, second, third));
    expectAllOnThePatches(6);
    std::set<int> ids, regionIds;
    for (const Json &object : objects)
        ids.insert(object["id"].get<int>());
    for (const Roi *roi : roisOn(frame.get()))
        regionIds.insert(roi->id);
    EXPECT_EQ(ids.size(), 6u);
    EXPECT_EQ(regionIds.size(), 6u);
}

TEST_F(Moves, TracksOfSeveralInputsAreNeverConfused)
{
    for (const std::string after : {"queue", "tensortrack"}) {
        const std::string first = found();
        const std::string second = found();
        run(fmt::format("{} ! tensortrack ! mix.sink_0 {} ! tensortrack ! mix.sink_1 "
                        "compositor name=mix background=black sink_1::xpos=70 ! {}",
                        first, second, after));
        std::set<int> tracks;
        for (const Json &object : objects) {
            if (object.contains("track_id"))
                tracks.insert(object["track_id"].get<int>());
        }
        const size_t expected = after == "queue" ? 0 : 4;
        EXPECT_EQ(tracks.size(), expected);
        EXPECT_EQ(entriesOn(frame.get(), gst_analytics_tracking_mtd_get_mtd_type()).size(),
                  expected);
    }
}

TEST_F(Moves, RedactionRefusesAMixWithVideoThatNoModelHasSeen)
{
    const auto errorsOf = [&](const std::string &after) {
        Pipeline pipeline(fmt::format("{} ! mix. videotestsrc num-buffers=1 ! mix. "
                                      "compositor name=mix ! {} ! tensorredact ! fakesink",
                                      found(), after));
        pipeline.run();
        return pipeline.errors;
    };
    const auto isRefused = ::testing::Contains(::testing::HasSubstr("mix mixes in video"));
    EXPECT_THAT(errorsOf("queue"), isRefused);
    // A later model may not know the labels that are to be hidden.
    const std::string stage = found();
    EXPECT_THAT(errorsOf(stage.substr(stage.find("tensorconvert"))), isRefused);
}

TEST_F(Moves, ACompositorsOwnScalingIsFollowed)
{
    run(found() + " ! compositor background=black sink_0::xpos=6 sink_0::width=128 "
                  "sink_0::height=96");
    ASSERT_EQ(objects.size(), 2u);
    EXPECT_THAT(column(objects, "/x"), ::testing::UnorderedElementsAre(22, 102));
    EXPECT_THAT(column(objects, "/h"), ::testing::UnorderedElementsAre(24, 48));
}

TEST_F(Moves, RedactionHidesWhatHasBeenTurned)
{
    run(found() + " ! videoflip video-direction=90l ! tensorredact labels=green style=fill");
    const LabelledPlaces left = patches();
    ASSERT_EQ(left.size(), 1u);
    EXPECT_EQ(left.begin()->first, "blue");
}

using SegmentationOverlay = Moves;

TEST_F(SegmentationOverlay, ColoursByClassAndSelects)
{
    if (!hasElement("segmentationoverlay"))
        GTEST_SKIP() << "segmentationoverlay is not installed";
    const auto tints = [&](const char *settings) {
        run(fmt::format("{} ! videobalance contrast=0 saturation=0 ! videoconvert ! "
                        "segmentationoverlay {}",
                        found(), settings));
        const auto values = valuesOf<uint32_t>(frame.get());
        return std::array{values.at(40 * 64 + 4), values.at(10 * 64 + 18), values.at(36 * 64 + 56)};
    };
    const auto [plain, green, blue] = tints("");
    EXPECT_EQ((std::set{plain, green, blue}.size()), 3u);
    EXPECT_EQ(tints("selected-types=blue"), (std::array{plain, plain, blue}));
    EXPECT_EQ(tints("selected-types=green"), (std::array{plain, green, plain}));
}

} // namespace
} // namespace onnxinfer::gst
