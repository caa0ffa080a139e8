// A picture reaches the model upright, however it is tagged and whatever has turned it.
#include "tests/elements/inference/pipeline.h"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace onnxinfer::gst {
namespace {

using namespace ::testing;
using namespace std::string_literals;

/// The corners, in reading order, at which EXIF's orientations 1 to 8 show a stored top left one.
constexpr int kShownCorner[] = {0, 1, 3, 2, 0, 1, 3, 2};
/// And a stored top right one.
constexpr int kShownNeighbour[] = {1, 0, 2, 3, 2, 3, 1, 0};

/// White at the top left, and red, which is darker, at the top right.
const std::string kCorners =
    "videotestsrc num-buffers=1 pattern=white ! video/x-raw,format=I420,width=32,height=16 ! "
    "videobox right=-32 fill=red ! videobox bottom=-16 fill=black";

class Orientation : public Test {
protected:
    static std::string encoded(const std::string &elements)
    {
        Pipeline encoder(fmt::format("{} ! {} ! appsink name=out", kCorners, elements));
        EXPECT_TRUE(encoder.setState(GST_STATE_PLAYING));
        const auto bytes = valuesOf<char>(gst_sample_get_buffer(encoder.pull().get()));
        return {bytes.begin(), bytes.end()};
    }

    /// With a thumbnail, which has no EXIF of its own. 0 is no EXIF.
    static std::string jpeg(int orientation)
    {
        std::string file = encoded("jpegenc");
        const std::string exif = "Exif\0\0MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0"s +
                                 char(orientation) + "\0\0\0\0\0\0"s + file;
        const size_t length = exif.size() + 2;
        return orientation == 0
                   ? file
                   : file.insert(2, "\xff\xe1"s + char(length >> 8) + char(length) + exif);
    }

    using Seen = std::vector<std::pair<int, int>>;
    static Seen::value_type shown(int orientation)
    {
        return {kShownCorner[orientation - 1], kShownNeighbour[orientation - 1]};
    }

    /// For each frame, where its tensor of 2x2 is brightest, and next to that.
    static void watch(const Pipeline &pipeline, Seen &seen)
    {
        pipeline.probe("convert", "src", GST_PAD_PROBE_TYPE_BUFFER, [&](GstPadProbeInfo *info) {
            const auto levels = valuesOf<float>(GST_PAD_PROBE_INFO_BUFFER(info));
            std::array corners{0, 1, 2, 3};
            std::ranges::sort(corners, {}, [&](int corner) { return -levels.at(corner); });
            seen.emplace_back(corners[0], corners[1]);
        });
    }

    static Seen seenAfter(const std::string &source)
    {
        Seen seen;
        Pipeline pipeline(fmt::format("{} ! {} ! fakesink", source, kGrey));
        watch(pipeline, seen);
        pipeline.run();
        EXPECT_THAT(pipeline.errors, IsEmpty());
        return seen;
    }

    static constexpr const char *kGrey =
        "tensorconvert name=convert color-order=gray scale=1 fit=stretch width=2 height=2";
    Models files;
};

TEST_F(Orientation, APhotoIsUprightThroughABareDecodebin)
{
    for (int exif = 1; exif <= 8; ++exif) {
        EXPECT_THAT(
            seenAfter("filesrc location=" + files.file("a.jpg", jpeg(exif)) + " ! decodebin"),
            ElementsAre(shown(exif)))
            << exif;
    }
}

TEST_F(Orientation, SoAreAPngAndAWebp)
{
    const std::string tiff = "II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0"s;
    // After the signature and the header. Decoders skip such a chunk whatever its checksum.
    const std::string png =
        encoded("videoconvert ! pngenc").insert(33, "\0\0\0\x1a"s + "eXIf" + tiff + "1234");
    std::string webp = encoded("webpenc") + "EXIF\x1a\0\0\0"s + tiff;
    GST_WRITE_UINT32_LE(&webp[4], webp.size() - 8);
    for (const std::string &photo : {png, webp}) {
        EXPECT_THAT(seenAfter("filesrc location=" + files.file("photo", photo) + " ! decodebin"),
                    ElementsAre(shown(6)));
    }
}

TEST_F(Orientation, ATagThatIsDroppedOnTheWayIsAnError)
{
    const std::string photo = "filesrc location=" + files.file("a.jpg", jpeg(6)) + " ! jpegdec ! ";
    Pipeline pipeline(fmt::format("{} compositor name=mix ! {} ! fakesink", photo, kGrey));
    Seen seen;
    watch(pipeline, seen);
    pipeline.run();
    if (pipeline.errors.empty())
        EXPECT_THAT(seen, Each(shown(6)));
    else
        EXPECT_THAT(pipeline.errors, ElementsAre(HasSubstr("video-direction=auto before mix")));
    EXPECT_THAT(seenAfter(photo + "videoflip video-direction=auto ! taginject tags=title=x"),
                ElementsAre(shown(6)));
}

TEST_F(Orientation, ATagDoesNotOutliveItsPicture)
{
    const std::string photos[] = {jpeg(6), jpeg(0), jpeg(3), jpeg(1)};
    const auto upright = ElementsAre(shown(6), shown(1), shown(3), shown(1));
    std::string pattern;
    for (int i = 0; i < 4; ++i)
        pattern = files.file(fmt::format("{}.jpg", i), photos[i]);
    pattern.replace(pattern.rfind('3'), 1, "%d");
    const std::string folder = "multifilesrc caps=image/jpeg,framerate=1/1 location=" + pattern;
    EXPECT_THAT(seenAfter(folder + " ! jpegdec"), upright);
    EXPECT_THAT(seenAfter(folder + " ! jpegparse ! jpegdec"), upright);
    Seen late = seenAfter(folder + " ! jpegdec ! videorate");
    late.resize(4);
    EXPECT_THAT(late, upright);

    const std::string joined =
        files.file("all.mjpeg", photos[0] + photos[1] + photos[2] + photos[3]);
    for (const int size : {1, 2, 7, 4096}) {
        EXPECT_THAT(
            seenAfter(fmt::format("filesrc blocksize={} location={} ! jpegdec", size, joined)),
            upright)
            << size;
    }
}

TEST_F(Orientation, APhotoIsUprightForElementsThatAreAddedOnceItIsBeingDecoded)
{
    struct Late {
        Pipeline pipeline;
        Seen seen;
    } late{Pipeline("filesrc location=" + files.file("a.jpg", jpeg(8)) +
                    " ! decodebin name=decode fakesink name=sink")};
    void (*link)(GstElement *, GstPad *, Late *) = [](GstElement *decode, GstPad *, Late *own) {
        GstElement *convert = gst_parse_launch(kGrey, nullptr);
        gst_bin_add(GST_BIN(own->pipeline.get()), convert);
        gst_element_link_many(decode, convert, own->pipeline.element("sink"), nullptr);
        watch(own->pipeline, own->seen);
        gst_element_sync_state_with_parent(convert);
    };
    g_signal_connect(late.pipeline.element("decode"), "pad-added", G_CALLBACK(link), &late);
    late.pipeline.run();
    EXPECT_THAT(late.seen, ElementsAre(shown(8)));
}

TEST_F(Orientation, WhatAVideoflipHasDoneIsNotDoneAgain)
{
    for (const int exif : {6, 3, 5}) {
        const std::string photo = "filesrc location=" + files.file("a.jpg", jpeg(exif));
        for (const char *direction : {"auto", "90r", "horiz", "identity"}) {
            EXPECT_THAT(seenAfter(fmt::format("{} ! jpegdec ! videoflip video-direction={} ! queue",
                                              photo, direction)),
                        ElementsAre(shown(exif)))
                << exif << " " << direction;
        }
    }
    EXPECT_THAT(seenAfter(kCorners + " ! videoflip video-direction=90r"), ElementsAre(shown(6)));
}

} // namespace
} // namespace onnxinfer::gst
