// That the models and the viewers get each picture whole and upright.
#include "engine/base/noise.h"
#include "tests/elements/boards/posed_picture.h"
#include "tests/server/site.h"
#include "tests/support/model_builder.h"

namespace onnxinfer::test {
namespace {

using namespace ::testing;
using namespace std::string_literals;

class Pictures : public Site {
protected:
    /// Its values are the brightness of each quarter of the picture, row by row, from 0 to 1.
    Pictures()
    {
        ModelBuilder()
            .input("image", {DataType::Float32, {1, 3, 32, 32}})
            .node("AveragePool", {"image"}, {"quarters"},
                  {{"kernel_shape", Shape{16, 16}}, {"strides", Shape{16, 16}}})
            .node("ReduceMean", {"quarters"}, {"grey"}, {{"axes", Shape{1}}})
            .node("Flatten", {"grey"}, {"values"})
            .output("values", {DataType::Float32, {1, 4}})
            .save(folder.path() / "finder.onnx");
    }

    static auto isBright(const std::vector<double> &quarters)
    {
        return Pointwise(DoubleNear(0.1), quarters);
    }

    /// What the model has seen in each frame, once there are `count`.
    static std::vector<std::vector<double>> seen(const RunningServer &server,
                                                 const std::string &camera, size_t count)
    {
        await("results of " + camera, [&] { return server.results(camera).size() >= count; });
        std::vector<std::vector<double>> frames;
        for (const nlohmann::json &result : server.results(camera))
            frames.push_back(result.at("values"));
        return frames;
    }

    /// The same of a frame of the video, which must have this size.
    static std::vector<double> shown(Viewer &viewer, size_t width, size_t height)
    {
        EXPECT_EQ(viewer->wait(), 0) << viewer->errors();
        const std::string pixels = viewer->output();
        EXPECT_EQ(pixels.size(), width * height * 3);
        std::vector<double> quarters;
        for (const size_t y : {height * 3 / 8, height * 7 / 8}) {
            for (const size_t x : {width / 4, width * 3 / 4})
                quarters.push_back(uint8_t(pixels.at((y * width + x) * 3)) / 255.0);
        }
        return quarters;
    }

    /// A file of 320x160 pixels that are black, but for the top left quarter.
    std::string corner(const std::string &name, int frames) const
    {
        Process ffmpeg({"ffmpeg", "-f", "lavfi", "-i", "color=white:160x80:10,pad=320:160",
                        "-frames:v", std::to_string(frames), folder.path() / name},
                       folder.path() / "ffmpeg");
        EXPECT_EQ(ffmpeg.wait(), 0) << ffmpeg.errors();
        return contentsOf(folder.path() / name);
    }

    /// Its only entry is the Orientation.
    static std::string exifOf(char orientation)
    {
        return "MM\0\x2a\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0"s + orientation +
               std::string(6, '\0');
    }

    /// With an APP1 segment that holds it.
    static std::string withExif(std::string jpeg, char orientation)
    {
        return jpeg.insert(2, "\xff\xe1\0\x22"s + "Exif\0\0"s + exifOf(orientation));
    }

    /// The same in a chunk after the header, which decoders skip whatever its checksum.
    static std::string withExifChunk(std::string png, char orientation)
    {
        return png.insert(33, "\0\0\0\x1a"s + "eXIf" + exifOf(orientation) + "1234");
    }

    /// With the matrix in the track's header that turns it a quarter clockwise.
    static std::string turned(std::string mp4)
    {
        return mp4.replace(mp4.find("tkhd") + 44, 20,
                           "\0\0\0\0\0\x01\0\0\0\0\0\0\xff\xff\0\0\0\0\0\0"s);
    }

    const std::string model = kFinder + "decoder=values\ncolor-order=rgb\nscale=0.00392157\n"
                                        "mean=0\nstd=1\nfit=stretch\nmax-latency-ms=0\n";
};

TEST_F(Pictures, PhotosAndTaggedFilesAreAnalysedAndShownUpright)
{
    const std::string jpeg = corner("plain.jpg", 1);
    folder.write("mirrored.jpg", withExif(jpeg, 4));
    folder.write("turned.jpg", withExif(jpeg, 6));
    folder.write("turned.png", withExifChunk(corner("plain.png", 1), 6));
    folder.write("turned.mp4", turned(corner("plain.mp4", 10)));
    const std::vector<std::tuple<std::string, size_t, std::vector<double>>> files{
        {"mirrored.jpg", 320, {0, 0, 1, 0}},
        {"turned.jpg", 160, {0, 1, 0, 0}},
        {"turned.png", 160, {0, 1, 0, 0}},
        {"turned.mp4", 160, {0, 1, 0, 0}}};
    std::string config = model;
    for (const auto &[name, width, quarters] : files)
        config += cameraGroup(name, name) + "timeout-ms=60000\n";
    const RunningServer server(configure(config));

    std::map<std::string, Viewer> viewers;
    for (const auto &[name, width, quarters] : files) {
        server.awaitUp(name);
        viewers.try_emplace(name, server.videoUri(name), 1);
    }
    for (const auto &[name, width, quarters] : files) {
        EXPECT_THAT(seen(server, name, 2), Each(isBright(quarters))) << name;
        EXPECT_THAT(shown(viewers.at(name), width, 480 - width), isBright(quarters)) << name;
    }
    EXPECT_THAT(server.log(), Not(HasSubstr("Sticky event misordering")));
}

Strings onBoardWith(const std::string &decoder)
{
    return {"GST_PLUGIN_FEATURE_RANK=" + decoder + ":MAX"};
}

TEST_F(Pictures, OfHardwareDecodersComeInTheirPlainestFormAndWithoutCopies)
{
    const RtspCamera camera;
    for (const auto &[decoder, format] : {std::pair{"pi4h264dec", "I420"},
                                          {"pi5h265dec", "DMA_DRM"},
                                          {"hantrodec", "NV12"},
                                          {"cedrusdec", "NV12_32L32"}}) {
        SCOPED_TRACE(decoder);
        const RunningServer server(configure(model + steadyCamera("gate", camera)), {},
                                   onBoardWith(decoder));
        EXPECT_THAT(seen(server, "gate", 2), Each(isBright({1, 0, 0, 0})));
        EXPECT_THAT(server.log(), AllOf(HasSubstr(fmt::format("gives {}.", format)),
                                        Not(HasSubstr("another decoder"))));
        if (format != std::string("DMA_DRM"))
            continue;
        Viewer viewer(server.videoUri("gate"), 1);
        EXPECT_THAT(shown(viewer, posed::kWidth, posed::kHeight), isBright({1, 0, 0, 0}));
        folder.write("seen.jpg", server.request("/api/cameras/gate/snapshot.jpg").body);
        Process ffmpeg({"ffmpeg", "-i", folder.path() / "seen.jpg", "-vf", "scale=2:2:flags=area",
                        "-pix_fmt", "gray", "-f", "rawvideo", "-"},
                       folder.path() / "ffmpeg");
        EXPECT_EQ(ffmpeg.wait(), 0) << ffmpeg.errors();
        const std::string quarters = ffmpeg.output();
        EXPECT_THAT(std::vector<uint8_t>(quarters.begin(), quarters.end()),
                    ElementsAre(Gt(225), Lt(30), Lt(30), Lt(30)));
    }
}

TEST_F(Pictures, ThatWaitBehindASlowModelLeaveTheDecoderItsBuffers)
{
    const auto weights = [](int64_t channels) {
        return noise({DataType::Float32, {64, channels, 3, 3}});
    };
    ModelBuilder()
        .input("image", {DataType::Float32, {1, 3, 160, 160}})
        .constant("first", weights(3))
        .constant("second", weights(64))
        .node("Conv", {"image", "first"}, {"near"})
        .node("Conv", {"near", "second"}, {"far"})
        .node("GlobalAveragePool", {"far"}, {"means"})
        .node("Flatten", {"means"}, {"values"})
        .output("values", {DataType::Float32, {1, 64}})
        .save(folder.path() / "finder.onnx");
    Process ffmpeg(
        {"ffmpeg", "-f", "lavfi", "-i", "color=white:32x32:500:d=2", folder.path() / "quick.mp4"},
        folder.path() / "ffmpeg");
    ASSERT_EQ(ffmpeg.wait(), 0) << ffmpeg.errors();
    const RunningServer server(configure(model + cameraGroup("gate", "quick.mp4") + "loop=false\n"),
                               {}, onBoardWith("pi4h264dec"));
    await("a full queue", [&] { return server.metric("camera_dropped_frames_total", "gate") > 0; });
    EXPECT_THAT(server.log(),
                AllOf(HasSubstr("pi4h264dec gives I420"), Not(HasSubstr("would wait"))));
}

TEST_F(Pictures, AreDecodedInSoftwareWhenTheHardwareGivesNoneThatCanBeRead)
{
    corner("plain.mp4", 10);
    for (const std::string decoder : {"compresseddec", "crampeddec", "protecteddec"}) {
        SCOPED_TRACE(decoder);
        const RunningServer server(configure(model + cameraGroup("gate", "plain.mp4")), {},
                                   onBoardWith(decoder));
        EXPECT_THAT(seen(server, "gate", 2), Each(isBright({1, 0, 0, 0})));
        EXPECT_EQ(server.results("gate").front().at("width"), 320);
        EXPECT_THAT(server.log(), AllOf(HasSubstr(decoder + " gives no frame that can be read"),
                                        Not(HasSubstr("is down"))));
    }
}

TEST_F(Pictures, ATagDoesNotOutliveItsPhoto)
{
    folder.write("photo.jpg", withExif(corner("plain.jpg", 1), 6));
    const RunningServer server(configure(model + cameraGroup("photo", "photo.jpg")));
    EXPECT_THAT(seen(server, "photo", 1).back(), isBright({0, 1, 0, 0}));
    std::filesystem::rename(folder.path() / "plain.jpg", folder.path() / "photo.jpg");
    // The old one may be under way.
    EXPECT_THAT(seen(server, "photo", server.results("photo").size() + 2).back(),
                isBright({1, 0, 0, 0}));
}

TEST_F(Pictures, EachPhotoOfAFileGoesByItsOwnTag)
{
    const std::string jpeg = corner("plain.jpg", 1);
    folder.write("film.mjpeg", withExif(jpeg, 6) + jpeg + withExif(jpeg, 4) + jpeg);
    const RunningServer server(
        configure(model + cameraGroup("film", "film.mjpeg") + "loop=false\n"));
    EXPECT_THAT(seen(server, "film", 4),
                ElementsAre(isBright({0, 1, 0, 0}), isBright({1, 0, 0, 0}), isBright({0, 0, 1, 0}),
                            isBright({1, 0, 0, 0})));
}

TEST_F(Pictures, WhatAPhoneAppendsToAPhotoIsNoFrame)
{
    const std::string jpeg = corner("plain.jpg", 1);
    // An APP2 segment of the Multi-Picture Format, with an empty index.
    const std::string mark = "\xff\xe2\0\x14MPF\0MM\0\x2a\0\0\0\x08"s + std::string(6, '\0');
    folder.write("photo.jpg", std::string(jpeg).insert(2, mark) + jpeg);
    folder.write("film.mjpeg", jpeg + jpeg);
    RunningServer server(configure(model + cameraGroup("photo", "photo.jpg") + "loop=false\n" +
                                   cameraGroup("film", "film.mjpeg") + "loop=false\n"));
    server.process().awaitMessage("the file has ended", 2);
    server.stop();
    EXPECT_THAT(server.results("photo"), SizeIs(1));
    EXPECT_THAT(server.results("film"), SizeIs(2));
}

TEST_F(Pictures, EachCodedFormatArrivesWhole)
{
    const std::map<std::string, std::string> encoders{
        {"h264", "x264enc tune=zerolatency threads=2 ! rtph264pay config-interval=-1"},
        {"h264-joined-late",
         "x264enc tune=zerolatency key-int-max=5 ! video/x-h264,stream-format=avc "
         "! identity drop-buffer-flags=discont ! rtph264pay"},
        {"h264-in-ts", "x264enc tune=zerolatency threads=2 ! mpegtsmux ! rtpmp2tpay"},
        {"h265", "x265enc tune=zerolatency speed-preset=ultrafast option-string=slices=2:pools=2 "
                 "! rtph265pay config-interval=-1"},
        {"jpeg", "jpegenc ! rtpjpegpay"},
        {"vp8", "vp8enc deadline=1 ! rtpvp8pay"},
        {"vp9", "vp9enc deadline=1 lag-in-frames=0 ! rtpvp9pay"}};
    std::map<std::string, RtspCamera> cameras;
    std::string config = model;
    for (const auto &[name, encoder] : encoders) {
        const std::string line =
            fmt::format("videotestsrc is-live=true pattern=white ! video/x-raw,format=I420,"
                        "width=320,height=240,framerate=10/1 ! {} name=pay0",
                        encoder);
        config += steadyCamera(name, cameras.try_emplace(name, line).first->second);
    }
    const RunningServer server(configure(config));
    for (const auto &[name, camera] : cameras)
        EXPECT_THAT(seen(server, name, 5), Each(isBright({1, 1, 1, 1}))) << name;
}

} // namespace
} // namespace onnxinfer::test
