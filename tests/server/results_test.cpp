// What comes out as JSON Lines, MQTT and metrics.
#include "pipelines/server/camera/camera_results.h"
#include "pipelines/server/support/glib.h"
#include "pipelines/server/support/line_writer.h"
#include "tests/server/site.h"

#include <csignal>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

namespace onnxinfer::test {
namespace {

using namespace ::testing;

class Outputs : public Site {
protected:
    /// Ten frames, in half a second.
    void saveClip() const
    {
        Process ffmpeg({"ffmpeg", "-f", "lavfi", "-i", "testsrc=size=160x120:rate=20:duration=0.5",
                        "-f", "lavfi", "-i", "sine=duration=0.5", "-pix_fmt", "yuv420p",
                        folder.path() / "clip.mp4"},
                       folder.path() / "ffmpeg");
        ASSERT_EQ(ffmpeg.wait(), 0) << ffmpeg.errors();
    }

    RtspCamera camera;
};

TEST_F(Outputs, HaveTheSourceTheTimeAndTrackedObjects)
{
    const int64_t start = g_get_real_time();
    const RunningServer server(configure(kFinder + steadyCamera("gate", camera)));
    const nlohmann::json result = server.awaitResult("gate", wasInferred);

    const Handle<GDateTime, g_date_time_unref> time(
        g_date_time_new_from_iso8601(result.value("time", "").c_str(), nullptr));
    ASSERT_TRUE(time) << result;
    EXPECT_THAT(g_date_time_to_unix(time.get()),
                AllOf(Ge(start / G_USEC_PER_SEC), Le(g_get_real_time() / G_USEC_PER_SEC)));
    ASSERT_EQ(result.at("objects").size(), 1u);
    const nlohmann::json &object = result.at("objects").at(0);
    EXPECT_EQ(object.value("label", ""), "thing");
    EXPECT_GT(object.value("track_id", 0), 0);
    EXPECT_NEAR(object.value("x", 0.0), 40, 1);
    EXPECT_NEAR(object.value("h", 0.0), 60, 1);
}

TEST(CameraResults, BeginTheirLineWithTheSourceAndTheRun)
{
    const server::CameraResults found("the \"café\"", "7", {.pts = 5, .width = 4, .height = 3}, {});
    EXPECT_EQ(found.json(), R"({"source":"the \"café\"","run":"7","frame":0,"pts":5,"width":4,)"
                            R"("height":3,"inferred":false,"objects":[]})");
}

TEST_F(Outputs, AChainRunsEachModelAndTheMetricsFollow)
{
    saveDetector("parts.onnx", "part");
    const RunningServer server(
        configure(kFinder + "[model parts]\nmodel=parts.onnx\nregion=objects\n[camera gate]\n" +
                  fmt::format("uri={}\nmodels=finder;parts\ntransport=udp\n", camera.uri())));
    const nlohmann::json result = server.awaitResult("gate", [](const nlohmann::json &line) {
        return wasInferred(line) && line.at("objects").size() == 2;
    });
    EXPECT_EQ(result.at("objects").at(1).value("label", ""), "part");
    EXPECT_TRUE(result.at("objects").at(1).contains("parent_id"));

    for (const char *series :
         {R"(camera_frames_total{camera="gate"})",
          R"(model_inferred_total{camera="gate",model="finder"})",
          R"(model_inferred_total{camera="gate",model="parts"})",
          R"(model_computed_total{camera="gate",model="finder"})",
          R"(model_latency_seconds{camera="gate",model="finder",percentile="99"})",
          R"(results_delivered_total{output="jsonl"})"})
        await(series, [&] { return server.metric(series) > 0; });
    EXPECT_THAT(
        linesOf(server.request("/metrics").body),
        AllOf(Contains(HasSubstr(R"(model="finder",device="cpu")")),
              Each(MatchesRegex("# (HELP|TYPE) .*|onnxinfer_[a-z_]+(\\{.*\\})? [-0-9.e]+"))));
    EXPECT_THAT(server.request("/healthz"), FieldsAre(200, HasSubstr(R"("status":"ok")")));
    EXPECT_EQ(server.request("/nothing").status, 404);
    EXPECT_EQ(server.request("/metrics", "POST").status, 405);
}

TEST_F(Outputs, OnlyModelsThatWouldShareANameAreCalledByTheirGroups)
{
    saveDetector("best.onnx", "part");
    const RunningServer server(configure(
        kFinder + "[model near]\nmodel=best.onnx\n[model far]\nmodel=best.onnx\n[camera gate]\n" +
        fmt::format("uri={}\nmodels=finder;near;far\n", camera.uri())));
    const nlohmann::json objects =
        server
            .awaitResult("gate",
                         [](const nlohmann::json &line) {
                             return line.at("objects").size() == 3 &&
                                    line.dump().find("predicted") == std::string::npos;
                         })
            .at("objects");
    EXPECT_EQ(objects[0].at("model"), "finder");
    EXPECT_EQ(objects[1].at("model"), "near");
    EXPECT_EQ(objects[2].at("model"), "far");
}

TEST_F(Outputs, SigtermDeliversEveryResultToBothOutputs)
{
    const Broker broker;
    const Subscriber subscriber(broker);
    RunningServer server(
        configure(kFinder + steadyCamera("gate", camera) + broker.group() + "qos=1\n"));
    server.awaitMoreResults("gate");
    server.stop();

    subscriber.awaitMessages("onnxinfer/servers/test", 2);
    EXPECT_THAT(subscriber.messagesOn("onnxinfer/servers/test"), ElementsAre("online", "offline"));
    EXPECT_EQ(subscriber.messagesOn("onnxinfer/cameras/gate"), linesOf(server.process().output()));
    EXPECT_THAT(server.log(), Not(HasSubstr("did not reach")));
}

TEST_F(Outputs, SigtermWaitsForABrokerThatIsBehind)
{
    Broker broker;
    const Subscriber subscriber(broker);
    broker.freeze();
    RunningServer server(configure(kFinder + steadyCamera("gate", camera) + broker.group()));
    server.awaitMoreResults("gate");

    server.process().signal(SIGTERM);
    server.process().awaitMessage("stopping");
    broker.thaw();
    EXPECT_EQ(server.process().wait(), 0);
    // On a busy machine its patience may run out, but never silently.
    if (server.log().find("did not reach mqtt") == std::string::npos)
        subscriber.awaitMessages("onnxinfer/cameras/gate", server.results("gate").size());
}

TEST_F(Outputs, AReaderThatStallsCostsOnlyCountedLines)
{
    const std::filesystem::path pipe = folder.path() / "pipe";
    ASSERT_EQ(mkfifo(pipe.c_str(), 0600), 0);
    const int reader = open(pipe.c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC);
    const server::Descriptor owner(reader);
    ASSERT_GT(fcntl(reader, F_SETPIPE_SZ, 1), 0);
    const Broker broker;
    const Subscriber subscriber(broker);
    RunningServer server(configure(kFinder + steadyCamera("gate", camera) + broker.group() +
                                   "[server]\nresults=pipe\nqueue-size=3\n"));

    await("drops", [&] { return server.metric(R"(results_dropped_total{output="jsonl"})") > 5; });
    EXPECT_LE(server.metric(R"(results_pending{output="jsonl"})"), 3 + 1);
    const std::string topic = "onnxinfer/cameras/gate";
    subscriber.awaitMessages(topic, subscriber.messagesOn(topic).size() + 5);
    server.stop();
    EXPECT_THAT(server.log(), HasSubstr("results did not reach jsonl"));
}

TEST_F(Outputs, AFileIsPlayedOnceOrInALoop)
{
    saveClip();
    RunningServer server(configure(kFinder + cameraGroup("once", "clip.mp4") +
                                   "timeout-ms=60000\nloop=false\n" +
                                   cameraGroup("looped", "clip.mp4") + "timeout-ms=60000\n"));
    server.process().awaitMessage("camera 'once' is down: the file has ended");
    await("a third lap", [&] { return server.results("looped").size() > 20; });
    server.expectUntouched("looped");
    EXPECT_EQ(server.results("once").size() + server.metric("camera_dropped_frames_total", "once"),
              10);
}

TEST(Outbox, DropsTheOldestAndCountsEveryMessage)
{
    server::Outbox outbox(2);
    for (const char *text : {"first", "second", "third"})
        outbox.push({.text = text});
    EXPECT_THAT(outbox.tryTake(), Optional(FieldsAre("", "second")));
    outbox.settle(true);
    EXPECT_THAT(outbox.counts(), FieldsAre(1, 1, 1));
}

TEST(Outbox, IsBoundedInBytesToo)
{
    server::Outbox outbox(1000);
    for (int i = 0; i < 40; ++i)
        outbox.push({.text = std::string(1 << 20, 'x')});
    EXPECT_THAT(outbox.counts(), FieldsAre(0, 8, 32));
}

TEST(LineWriter, BeginsALineWhateverTheFileEndsIn)
{
    const ScratchFolder folder;
    const auto torn = folder.write("torn", "whole\nha");
    server::LineWriter writer(server::Descriptor::appendingTo(torn), 10);
    const auto write = [&](const char *text) {
        writer.queue().push({.text = text});
        await("the line", [&] { return writer.queue().counts().pending == 0; });
    };
    write("first");
    write("second");
    EXPECT_EQ(contentsOf(torn), "whole\nha\nfirst\nsecond\n");

    // As after log rotation.
    for (const auto &[before, after] :
         {std::pair{"", "next\n"}, {"whole\n", "whole\nnext\n"}, {"ha", "ha\nnext\n"}}) {
        const auto file = folder.write("other", before);
        writer.redirect(server::Descriptor::appendingTo(file));
        write("next");
        EXPECT_EQ(contentsOf(file), after);
    }
}

} // namespace
} // namespace onnxinfer::test
