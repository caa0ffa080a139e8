// The annotated stream, as ffmpeg sees it.
#include "tests/server/site.h"

#include <csignal>

namespace onnxinfer::test {
namespace {

using namespace ::testing;

class Video : public Site {
protected:
    RtspCamera camera;
    const std::string gate = kFinder + steadyCamera("gate", camera);
};

TEST_F(Video, ShowsTheBoxOnTheCamerasPicture)
{
    constexpr size_t kRow = 160 * 3;
    const RunningServer server(
        configure(kFinder + "max-latency-ms=0\n" + steadyCamera("gate", camera)));
    server.awaitUp("gate");
    Viewer viewer(server.videoUri("gate"), 3);
    ASSERT_EQ(viewer->wait(), 0) << viewer->errors();
    const std::string frames = viewer->output();
    ASSERT_EQ(frames.size(), 3 * 120 * kRow);

    // The most that a channel differs from the camera's grey, within two pixels to either side.
    const auto inkAt = [&](int x, int y) {
        int most = 0;
        for (const unsigned char value : frames.substr((2 * 120 + y) * kRow + (x - 2) * 3, 5 * 3))
            most = std::max(most, std::abs(value - 128));
        return most;
    };
    EXPECT_GT(inkAt(40, 70), 30);
    EXPECT_GT(inkAt(120, 70), 30);
    EXPECT_LT(inkAt(80, 70), 10);
    EXPECT_LT(inkAt(15, 70), 10);
}

TEST_F(Video, IsEncodedOnlyWhileWatched)
{
    const RunningServer server(configure(gate));
    const auto encoded = [&] { return server.metric("video_frames_total", "gate"); };
    server.awaitMoreResults("gate");
    EXPECT_EQ(encoded(), 0);

    // A player that says goodbye, and then one that vanishes.
    for (const int ending : {SIGINT, SIGKILL}) {
        Viewer viewer(server.videoUri("gate"));
        viewer.awaitMoreFrames();
        EXPECT_EQ(server.metric("video_viewers", "gate"), 1);
        viewer->signal(ending);
        await("the encoder to stop", [&] {
            const double before = encoded();
            server.awaitMoreResults("gate");
            return encoded() == before && server.metric("video_viewers", "gate") == 0;
        });
    }
    EXPECT_GT(encoded(), 0);
}

TEST_F(Video, AFrozenViewerHoldsUpNobody)
{
    RunningServer server(configure(gate));
    server.awaitUp("gate");
    Viewer frozen(server.videoUri("gate"));
    frozen.awaitMoreFrames();
    frozen->signal(SIGSTOP);

    Viewer second(server.videoUri("gate"));
    second.awaitMoreFrames();
    server.expectUntouched("gate");
    server.stop();
}

TEST_F(Video, AViewerOutlastsARestartOfTheCamera)
{
    const RunningServer server(configure(gate));
    server.awaitUp("gate");
    Viewer viewer(server.videoUri("gate"));
    viewer.awaitMoreFrames();

    camera.kill();
    server.awaitUp("gate", false);
    Viewer latecomer(server.videoUri("gate"), 1);
    EXPECT_NE(latecomer->wait(), 0);
    EXPECT_THAT(latecomer->errors(), HasSubstr("503"));

    camera.start();
    server.awaitUp("gate");
    viewer.awaitMoreFrames();
}

TEST_F(Video, CanRequireAPassword)
{
    folder.write("secret", "open sesame\r\n");
    const RunningServer server(configure(gate + "[server]\nrtsp-password-file=secret\n"));
    server.awaitUp("gate");
    for (const char *login : {"", "viewer:guess@"}) {
        Viewer stranger(server.videoUri("gate", login), 1);
        EXPECT_NE(stranger->wait(), 0);
        EXPECT_THAT(stranger->errors(), HasSubstr("401"));
    }
    EXPECT_EQ(server.metric("video_frames_total", "gate"), 0);
    Viewer(server.videoUri("gate", "viewer:open%20sesame@")).awaitMoreFrames();
}

} // namespace
} // namespace onnxinfer::test
