// Cameras and brokers that die, freeze and come back. benchmarks/soak holds the recovery to its
// ten seconds; here the times are only reported.
#include "pipelines/server/camera/capture.h"
#include "tests/server/site.h"

#include <iostream>

namespace onnxinfer::test {
namespace {

using namespace ::testing;

class Faults : public Site {
protected:
    static void report(const std::string &name, Seconds time)
    {
        RecordProperty(name, fmt::format("{:.2f}", time.count()));
        std::cout << fmt::format("{}: {:.2f} s\n", name, time.count());
    }

    std::string withVictim() const
    {
        return kFinder + steadyCamera("steady", steady) + cameraGroup("victim", victim.uri());
    }

    RtspCamera steady;
    RtspCamera victim;
};

TEST_F(Faults, AKilledCameraComesBackAndDisturbsNoOther)
{
    const RunningServer server(configure(withVictim()));
    const auto trackOf = [&] {
        return server.awaitResult("victim", wasInferred).at("objects").at(0).value("track_id", 0);
    };
    const int firstTrack = trackOf();
    server.awaitUp("steady");
    Viewer viewer(server.videoUri("steady"));
    viewer.awaitMoreFrames();

    victim.kill();
    server.awaitUp("victim", false);
    // By then the back-off is at its longest, and the tracker has given its object up.
    const double attempts = server.metric("camera_reconnects_total", "victim") + 4;
    await("attempts",
          [&] { return server.metric("camera_reconnects_total", "victim") >= attempts; });
    server.expectUntouched("steady");
    viewer.awaitMoreFrames();
    EXPECT_THAT(server.request("/healthz"), FieldsAre(200, HasSubstr(R"("cameras_up":1)")));

    victim.start();
    report("camera_restarted", server.awaitMoreResults("victim", 1));
    EXPECT_GT(trackOf(), firstTrack);
    server.expectUntouched("steady");
    viewer.awaitMoreFrames();
}

TEST_F(Faults, AFrozenCameraIsNoticedAndComesBack)
{
    const RunningServer server(configure(withVictim()));
    server.awaitUp("victim");

    victim.freeze();
    report("frozen_camera_noticed", server.awaitUp("victim", false));
    await("a new attempt", [&] { return server.metric("camera_reconnects_total", "victim") > 0; });
    server.expectUntouched("steady");

    victim.thaw();
    report("camera_thawed", server.awaitMoreResults("victim", 1));
    server.expectUntouched("steady");
}

TEST_F(Faults, CamerasThatAreDownHoldUpNeitherTheStartNorTheStop)
{
    RtspCamera frozen;
    frozen.freeze();
    victim.kill();
    RunningServer server(configure(withVictim() + steadyCamera("frozen", frozen)));
    server.process().awaitMessage("camera 'victim' is down: ");
    server.expectUntouched("steady");

    victim.start();
    report("camera_started_late", server.awaitMoreResults("victim", 1));
    // One has never answered, and the other will not answer the farewell.
    victim.freeze();
    server.stop();
}

TEST(LateFrameFilter, DropsFromALateFrameUntilATimelyKeyFrame)
{
    using namespace std::chrono_literals;
    server::LateFrameFilter filter;
    EXPECT_TRUE(filter.admits(900ms, false));
    EXPECT_FALSE(filter.admits(1100ms, false));
    EXPECT_FALSE(filter.admits(1100ms, true));
    EXPECT_FALSE(filter.admits(0ms, false));
    EXPECT_TRUE(filter.admits(0ms, true));
    EXPECT_TRUE(filter.admits(0ms, false));
}

TEST_F(Faults, AKilledBrokerCostsOnlyCountedResults)
{
    Broker broker;
    const RunningServer server(
        configure(kFinder + steadyCamera("steady", steady) + broker.group() + "queue-size=5\n"));
    Subscriber(broker).awaitMessages("onnxinfer/cameras/steady", 1);

    broker.kill();
    await("drops", [&] { return server.metric(R"(results_dropped_total{output="mqtt"})") > 30; });
    EXPECT_EQ(server.metric("mqtt_up"), 0);
    EXPECT_EQ(server.metric(R"(results_pending{output="mqtt"})"), 5);
    server.expectUntouched("steady");

    broker.start();
    const Subscriber subscriber(broker);
    report("broker_restarted", await("results from the broker", [&] {
               return !subscriber.messagesOn("onnxinfer/cameras/steady").empty();
           }));
    server.expectUntouched("steady");
}

TEST_F(Faults, AFrozenBrokerIsNoticedAndComesBack)
{
    Broker broker;
    const RunningServer server(
        configure(kFinder + steadyCamera("steady", steady) + broker.group()));
    const Subscriber subscriber(broker);
    subscriber.awaitMessages("onnxinfer/cameras/steady", 1);

    broker.freeze();
    report("frozen_broker_noticed",
           await("the loss", [&] { return server.metric("mqtt_up") == 0; }));
    server.expectUntouched("steady");

    // A result from the time without a connection, which must have waited in the queue.
    const nlohmann::json queued = server.results("steady").back();
    broker.thaw();
    report("broker_thawed", await("the queued result", [&] {
               return std::ranges::any_of(
                   subscriber.messagesOn("onnxinfer/cameras/steady"),
                   [&](const std::string &text) { return nlohmann::json::parse(text) == queued; });
           }));
    server.expectUntouched("steady");
}

TEST_F(Faults, ACameraThatEndsAtOnceIsConnectedAgainAndAgain)
{
    // Its end comes while the jitter buffer still holds its first packet back.
    const RtspCamera brief(
        "videotestsrc num-buffers=2 ! video/x-raw,format=I420,width=160,height=120,framerate=100/1 "
        "! x264enc tune=zerolatency threads=1 ! rtph264pay name=pay0");
    const RunningServer server(
        configure(kFinder + steadyCamera("gate", brief) + "jitter-ms=500\n"));
    server.awaitMoreResults("gate", 6);
    EXPECT_THAT(server.log(), HasSubstr("the stream has ended"));
}

} // namespace
} // namespace onnxinfer::test
