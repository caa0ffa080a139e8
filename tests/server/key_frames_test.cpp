// decode=key-frames.
#include "pipelines/server/camera/key_frame_watch.h"
#include "pipelines/server/support/parameter_sets.h"
#include "tests/server/site.h"
#include "tests/support/model_builder.h"

#include <cmath>
#include <csignal>

namespace onnxinfer::test {
namespace {

using namespace ::testing;
using namespace std::chrono_literals;
using namespace std::string_literals;

const std::string kOnlyKeyFrames = "decode=key-frames\n";

/// Ten frames a second, which x264 is to encode with these properties.
std::string liveH264(const std::string &properties)
{
    return fmt::format("videotestsrc is-live=true pattern=ball "
                       "! video/x-raw,format=I420,width=160,height=120,framerate=10/1 "
                       "! x264enc speed-preset=ultrafast threads=1 {} "
                       "! rtph264pay name=pay0 config-interval=1",
                       properties);
}

/// Frames that show their own numbers, and a model that reads them.
class KeyFrames : public Site {
protected:
    KeyFrames()
    {
        ModelBuilder()
            .input("image", {DataType::Float32, {1, 3, 32, 32}})
            .node("GlobalAveragePool", {"image"}, {"colour"})
            .node("Flatten", {"colour"}, {"values"})
            .output("values", {DataType::Float32, {1, 3}})
            .save(folder.path() / "reader.onnx");
    }

    /// Twelve frames, each 20 redder than the last, of which every fourth is to be a key frame.
    std::string record(const std::string &name, const Strings &codec) const
    {
        // Without the texture, an encoder may take each frame for a new scene.
        const char *frames = "color=black:64x64:20:0.6,format=gbrp,"
                             "geq=r=20*N:g='100+4*mod(X*X*7+Y*Y*Y*3+X*Y,17)':b=128";
        Strings command{"ffmpeg", "-f", "lavfi", "-i", frames, "-pix_fmt", "yuv420p", "-g", "4"};
        command.insert(command.end(), codec.begin(), codec.end());
        command.push_back(folder.path() / name);
        Process ffmpeg(command, folder.path() / "ffmpeg");
        EXPECT_EQ(ffmpeg.wait(), 0) << ffmpeg.errors();
        return folder.path() / name;
    }

    static std::string readerOf(const std::string &name, const std::string &uri)
    {
        return fmt::format("[camera {}]\nuri={}\nmodels=finder;reader\ntimeout-ms=60000\n", name,
                           uri);
    }

    static std::vector<long> numbersSeen(const RunningServer &server, const std::string &camera)
    {
        std::vector<long> numbers;
        for (const nlohmann::json &result : server.results(camera))
            numbers.push_back(std::lround(result.at("values").at(0).get<double>() / 20));
        return numbers;
    }

    const std::string models = kFinder + "max-latency-ms=0\n[model reader]\nmodel=reader.onnx\n"
                                         "decoder=values\ncolor-order=rgb\nscale=1\nmean=0\nstd=1\n"
                                         "fit=stretch\nmax-latency-ms=0\n";
    const Strings h264{"-c:v", "libx264", "-x264-params", "scenecut=0:bframes=2:b-adapt=0"};
    const Strings h265{"-c:v", "libx265", "-x265-params", "scenecut=0:bframes=2:pools=1"};
    const std::vector<long> everyFourth{0, 4, 8};
    const std::vector<long> all{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11};
};

TEST_F(KeyFrames, AloneAreTakenFromFilesAndTracked)
{
    const std::vector<std::tuple<std::string, Strings, std::vector<long>>> files{
        {"h264.mp4", h264, everyFourth},
        {"bare.h264", h264, everyFourth},
        {"h265.mp4", h265, everyFourth},
        {"vp8.webm", {"-c:v", "libvpx", "-keyint_min", "4"}, everyFourth},
        {"theora.ogv", {"-c:v", "libtheora", "-q:v", "10"}, everyFourth},
        {"jpeg.avi", {"-c:v", "mjpeg", "-pix_fmt", "yuvj420p"}, all},
        {"raw.y4m", {}, all}};
    std::string config = models;
    for (const auto &[name, codec, numbers] : files)
        config +=
            readerOf(name, record(name, codec)) + kOnlyKeyFrames + "loop=false\nmax-lost-ms=50\n";
    RunningServer server(configure(config));
    server.process().awaitMessage("the file has ended", int(files.size()));
    server.stop();
    for (const auto &[name, codec, numbers] : files) {
        EXPECT_EQ(numbersSeen(server, name), numbers) << name;
        for (const nlohmann::json &result : server.results(name))
            EXPECT_EQ(result.at("objects").at(0).at("track_id"), 1) << name;
    }
    EXPECT_THAT(server.log(), Not(HasSubstr("is losing")));
}

TEST_F(KeyFrames, AloneAreTakenFromRtspAfterAReload)
{
    const auto playing = [](const std::string &file, const char *payloader) {
        return RtspCamera(
            fmt::format("filesrc location={} ! qtdemux ! {} name=pay0", file, payloader));
    };
    const RtspCamera first = playing(record("h264.mp4", h264), "rtph264pay");
    const RtspCamera second = playing(record("h265.mp4", h265), "h265parse ! rtph265pay");
    const auto configWith = [&](const std::string &decode) {
        return configure(models + readerOf("h264", first.uri()) + decode +
                         readerOf("h265", second.uri()) + decode);
    };
    RunningServer server(configWith("decode=all\n"));
    for (const char *name : {"h264", "h265"}) {
        server.awaitMoreResults(name, 3);
        EXPECT_THAT(numbersSeen(server, name), IsSupersetOf({1, 2})) << name;
    }

    configWith(kOnlyKeyFrames);
    server.process().signal(SIGHUP);
    server.process().awaitMessage("2 changed");
    for (const char *name : {"h264", "h265"}) {
        const nlohmann::json oldRun = server.results(name).front().at("run");
        const auto isOld = [&](const nlohmann::json &result) { return result.at("run") == oldRun; };
        server.awaitResult(name, [&](const nlohmann::json &result) {
            return !isOld(result) && result.at("frame") >= 2;
        });
        const auto old = std::ranges::count_if(server.results(name), isOld);
        const std::vector<long> numbers = numbersSeen(server, name);
        EXPECT_THAT(std::span(numbers).subspan(old, 3), ElementsAreArray(everyFourth)) << name;
        EXPECT_EQ(server.metric("camera_dropped_frames_total", name), 0);
    }
}

TEST_F(KeyFrames, ThatAreFarApartGiveResultsAtOnceAndKeepTheCameraUpUntilItStalls)
{
    // Each has only one, so a decoder that held it back would never give it up.
    RtspCamera camera(liveH264("bframes=2 b-adapt=false key-int-max=100000"));
    Process ffmpeg({"ffmpeg", "-f", "lavfi", "-i", "color=gray:64x64:10:100", "-c:v", "libx264",
                    "-preset", "ultrafast", "-bf", "2", "-g", "1000", folder.path() / "long.mp4"},
                   folder.path() / "ffmpeg");
    ASSERT_EQ(ffmpeg.wait(), 0) << ffmpeg.errors();
    const std::string keys = kOnlyKeyFrames + "timeout-ms=1500\n";
    RunningServer server(configure(kFinder + "max-latency-ms=1500\n" +
                                   cameraGroup("live", camera.uri()) + keys +
                                   cameraGroup("file", "long.mp4") + keys));
    server.awaitUp("live");
    server.awaitUp("file");

    // The picture is repeated five times a second, so this outlasts the timeout.
    Viewer viewer(server.videoUri("live"), 10);
    ASSERT_EQ(viewer->wait(), 0) << viewer->errors();
    for (const char *name : {"live", "file"}) {
        EXPECT_THAT(server.results(name), ElementsAre(Truly(wasInferred))) << name;
        EXPECT_EQ(server.metric("camera_reconnects_total", name), 0) << name;
    }

    camera.freeze();
    server.process().awaitMessage("camera 'live' is down: nothing has come for 1500 ms");
    camera.kill();
}

TEST_F(KeyFrames, ThatIntraRefreshOnlyPretendsToHaveAreExplained)
{
    const RtspCamera camera(liveH264("tune=zerolatency intra-refresh=true key-int-max=3"));
    RunningServer server(configure(kFinder + steadyCamera("gate", camera) + kOnlyKeyFrames));
    server.process().awaitMessage("turn off intra refresh in the camera, or set decode=all");
    server.stop();
    // The stream's first frame is whole.
    EXPECT_THAT(server.results("gate"), SizeIs(1));
}

TEST(KeyFrameWatch, ComplainsOnlyOfALongWaitAmongSkippedFrames)
{
    server::KeyFrameWatch watch;
    EXPECT_EQ(watch.complaint(1h), std::nullopt);
    watch.noteSkipped();
    EXPECT_EQ(watch.complaint(29s), std::nullopt);
    EXPECT_THAT(watch.complaint(31s), Optional(mentions("no key frame", "30 s", "decode=all")));
    watch.noteKeyFrame();
    watch.notePicture();
    EXPECT_EQ(watch.complaint(31s), std::nullopt);
}

TEST(ParameterSets, OfSkippedFramesGoBeforeTheNextKeyFrameOnce)
{
    struct Format {
        const char *caps;
        /// What stands before a unit of two bytes.
        std::string prefix;
        Strings sets;
        std::string slice;
    };
    const Strings h264{"\x67s", "\x68p"};
    const Strings h265{"\x40v", "\x42s", "\x44p"};
    const Format formats[] = {
        {"video/x-h264,stream-format=byte-stream", "\0\0\1"s, h264, "\x41x"},
        {"video/x-h264,stream-format=avc3,codec_data=(buffer)01640028fd", "\0\2"s, h264, "\x41x"},
        {"video/x-h265,stream-format=byte-stream", "\0\0\1"s, h265, "\x02x"},
        {"video/x-h265,stream-format=hev1,"
         "codec_data=(buffer)000000000000000000000000000000000000000000ff",
         "\0\0\0\2"s, h265, "\x02x"}};
    const auto bufferOf = [](const std::string &bytes) {
        return server::BufferPtr(gst_buffer_new_memdup(bytes.data(), bytes.size()));
    };
    for (const auto &[caps, prefix, units, slice] : formats) {
        std::string sets;
        for (const std::string &unit : units)
            sets += prefix + unit;
        server::ParameterSets saved;
        saved.setFormat(server::CapsPtr(gst_caps_from_string(caps)).get());
        const std::string whole = fmt::format("{}{}{}", sets, prefix, slice);
        // The last is cut short.
        for (const std::string &frame : {whole, whole, prefix})
            saved.saveFrom(bufferOf(frame).get());
        for (const std::string &expected : {sets + "key", "key"s}) {
            const server::BufferPtr key = bufferOf("key");
            saved.prependTo(key.get());
            ASSERT_EQ(gst_buffer_get_size(key.get()), expected.size()) << caps;
            EXPECT_EQ(gst_buffer_memcmp(key.get(), 0, expected.data(), expected.size()), 0) << caps;
        }
    }
}

} // namespace
} // namespace onnxinfer::test
