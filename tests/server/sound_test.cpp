// Models that hear a camera's sound.
#include "tests/server/walkway.h"
#include "tests/support/model_builder.h"

#include <list>

namespace onnxinfer::test {
namespace {

using namespace ::testing;

const std::string kEar =
    "[model ear]\nmodel=ear.onnx\nsample-rate=8000\nactivation=none\nthreshold=0.05\n";

class CameraSound : public Walkway {
protected:
    /// Its class "hum" scores the highest sample in a tenth of a second.
    CameraSound()
    {
        ModelBuilder()
            .input("x", {DataType::Float32, {1, 800}})
            .metadata("names", "{0: 'hum'}")
            .node("ReduceMax", {"x"}, {"y"}, {{"axes", Shape{1}}})
            .output("y")
            .save(folder.path() / "ear.onnx");
    }

    static std::string hearingCamera(const std::string &name, const std::string &uri,
                                     const std::string &models)
    {
        return fmt::format("[camera {}]\nuri={}\nmodels={}\ntimeout-ms=60000\n", name, uri, models);
    }
};

TEST_F(CameraSound, RaisesEventsWithASnapshotAndAClip)
{
    // The hum, of an eighth, begins once there are frames.
    const auto humming = [&](const std::string &name, const char *codec) {
        const std::filesystem::path steady =
            film("steady-" + name, 0, 3, {"-preset", "ultrafast", "-c:a", codec});
        output({"ffmpeg", "-v", "error", "-i", steady, "-c:v", "copy", "-af",
                "volume=0:enable='lt(t,2)'", "-c:a", codec, folder.path() / name});
        return name;
    };
    const std::string video =
        fmt::format("filesrc location={} ! qtdemux ! rtph264pay name=pay0 ",
                    film("long.mp4", 0, 20, {"-preset", "ultrafast", "-g", "10", "-an"}).string());
    std::list<RtspCamera> cameras;
    std::string config = kRecording + kFinder + kEar +
                         hearingCamera("aac", humming("aac.mp4", "aac"), "ear;finder") +
                         "loop=false\n" + hearingCamera("deaf", "long.mp4", "finder;ear") +
                         hearingCamera("flac", humming("flac.mkv", "flac"), "ear") + "loop=false\n";
    for (const char *packing : {"alawenc ! rtppcmapay", "audioconvert ! rtpL16pay pt=97"}) {
        const RtspCamera &camera = cameras.emplace_back(fmt::format(
            "{} audiotestsrc is-live=true volume=0.125 ! {} name=pay1", video, packing));
        config += hearingCamera(fmt::format("rtsp{}", cameras.size()), camera.uri(), "finder;ear") +
                  "record-sound=false\n";
    }
    RunningServer server(configure(config));
    for (const char *name : {"rtsp1", "rtsp2"}) {
        const nlohmann::json line = server.awaitResult(
            name, [](const nlohmann::json &each) { return each.contains("classes"); });
        EXPECT_NEAR(line.at("classes").at(0).at("score"), 0.125, 0.03);
        EXPECT_EQ(awaitEvent(name, "sound").kind.label, "hum");
        server.awaitResult(name,
                           [](const nlohmann::json &each) { return !each.at("objects").empty(); });
    }
    server.process().awaitMessage("camera 'deaf': no sound has come");
    server.process().awaitMessage("the file has ended", 2);
    server.stop();

    for (const char *name : {"aac", "flac"}) {
        SCOPED_TRACE(name);
        const std::vector<server::EventRecord> events = stored(name, "sound");
        ASSERT_THAT(events, SizeIs(1));
        EXPECT_THAT(streamsOf(fileOf(events[0].appearance.snapshot)), ElementsAre("mjpeg"));
        EXPECT_THAT(streamsOf(fileOf(events[0].clip)), Contains("h264"));
    }
    // Without a model of pictures, all lines are of sound.
    const std::vector<nlohmann::json> lines = server.results("flac");
    ASSERT_THAT(lines, SizeIs(Ge(22)));
    for (size_t i = 0; i < 22; ++i) {
        EXPECT_EQ(lines[i].at("duration"), 100'000'000);
        EXPECT_FALSE(lines[i].contains("width"));
        EXPECT_EQ(lines[i].contains("classes"), i >= 20) << i;
    }
}

TEST_F(CameraSound, IsHeardToItsEndWhenTheCameraGoes)
{
    ModelBuilder()
        .input("x", {DataType::Float32, {1, 8000 * 600}})
        .node("ReduceMax", {"x"}, {"y"}, {{"axes", Shape{1}}})
        .output("y")
        .save(folder.path() / "ear.onnx");
    RtspCamera camera(
        "videotestsrc is-live=true ! video/x-raw,format=I420,width=160,height=120 ! jpegenc ! "
        "rtpjpegpay name=pay0 "
        "audiotestsrc is-live=true ! alawenc ! rtppcmapay name=pay1");
    RunningServer server(configure(kFinder + kEar + "decoder=classes\n" +
                                   hearingCamera("gate", camera.uri(), "finder;ear")));
    server.awaitMoreResults("gate", 30);
    camera.kill();
    const auto isOfSound = [](const nlohmann::json &line) { return line.contains("duration"); };
    await("the last window",
          [&] { return std::ranges::any_of(server.results("gate"), isOfSound); });
}

TEST_F(CameraSound, MistakesAreFoundBeforeTheServerStarts)
{
    const auto complaint = [&](const std::string &text) {
        Process check({fromEnvironment("ONNXINFER_SERVER"), "--check", configure(text)},
                      folder.path() / "check");
        EXPECT_EQ(check.wait(), 1);
        return check.errors();
    };
    const std::string camera = hearingCamera("gate", "rtsp://127.0.0.1/gate", "ear");
    EXPECT_THAT(complaint(kEar + "window=700\n" + camera),
                mentions("site.conf:6", "a window of 800"));
    EXPECT_THAT(complaint(kEar + camera + "redact-style=blur\n"),
                mentions("site.conf:6", "add a model of pictures"));
}

} // namespace
} // namespace onnxinfer::test
