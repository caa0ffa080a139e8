// Snapshots and clips.
#include "pipelines/server/camera/rtp_retimer.h"
#include "pipelines/server/clips/fragments.h"
#include "pipelines/server/recording/clip_cutter.h"
#include "pipelines/server/support/glib.h"
#include "tests/server/walkway.h"

#include <list>

#include <random>

namespace onnxinfer::test {
namespace {

using namespace ::testing;

const Strings kQuickH264{"-c:v", "libx264", "-preset",       "veryfast",
                         "-g",   "10",      "-sc_threshold", "0"};

Strings with(Strings options, const Strings &more)
{
    options.insert(options.end(), more.begin(), more.end());
    return options;
}

class Clips : public Walkway {
protected:
    /// A digest of each frame's pixels.
    Strings framesOf(const std::filesystem::path &file) const
    {
        Strings digests;
        for (const std::string &line :
             linesOf(output({"ffmpeg", "-v", "error", "-i", file, "-an", "-fps_mode", "passthrough",
                             "-enc_time_base", "1/90000", "-f", "framemd5", "-"}))) {
            if (!line.starts_with('#'))
                digests.push_back(line.substr(line.rfind(' ')));
        }
        return digests;
    }

    /// By its zero crossings.
    double pitchOf(const std::filesystem::path &file) const
    {
        const std::string samples = output({"ffmpeg", "-v", "error", "-i", file, "-vn", "-ar",
                                            "8000", "-ac", "1", "-f", "s8", "-"});
        constexpr size_t kStart = 4000;
        constexpr size_t kLength = 8000;
        int rises = 0;
        for (size_t i = kStart; i < kStart + kLength; ++i)
            rises += int8_t(samples.at(i - 1)) < 0 && int8_t(samples.at(i)) >= 0;
        return rises;
    }
};

TEST_F(Clips, HoldAFilesOwnFramesAndSound)
{
    struct Film {
        std::string name;
        Strings options;
        Strings streams;
    };
    const Strings h265{"-c:v",      "libx265",      "-preset",
                       "ultrafast", "-x265-params", "pools=1:log-level=none"};
    const std::vector<Film> copied{
        {"h264.mp4", kQuickH264, {"h264", "aac"}},
        {"h265.mkv", with(h265, {"-c:a", "libopus"}), {"hevc", "opus"}},
        {"h264.ts", with(kQuickH264, {"-c:a", "libmp3lame"}), {"h264", "mp3"}},
        {"mpeg4.mov", {"-c:v", "mpeg4", "-c:a", "pcm_mulaw"}, {"mpeg4", "pcm_mulaw"}},
        {"jpeg.avi", {"-c:v", "mjpeg", "-pix_fmt", "yuvj420p", "-an"}, {"mjpeg"}}};
    const auto playing = [](const std::string &name, const std::string &file) {
        return cameraGroup(name, file) + "loop=false\ntimeout-ms=60000\nconfirm-ms=0\n";
    };
    std::string config = kRecording + kFinder + "max-latency-ms=0\n";
    for (const auto &[name, options, streams] : copied)
        config += playing(name, film(name, 0, 2.5, options));
    config += playing("quiet", "h264.mp4") + "record-sound=false\n" +
              playing("vp8", film("vp8.webm", 0, 2.5, {"-c:v", "libvpx", "-an"}));
    RunningServer server(configure(config));
    server.process().awaitMessage("the file has ended", int(copied.size()) + 2);
    server.stop();

    const auto clipOf = [&](const std::string &camera) {
        return fileOf(awaitEvent(camera, "appear").clip);
    };
    for (const auto &[name, options, streams] : copied) {
        SCOPED_TRACE(name);
        EXPECT_EQ(streamsOf(clipOf(name)), streams);
        EXPECT_EQ(framesOf(clipOf(name)), framesOf(folder.path() / name));
        if (streams.size() > 1)
            EXPECT_NEAR(pitchOf(clipOf(name)), 440, 10);
        for (const server::EventRecord &event : stored(name))
            EXPECT_EQ(fileOf(event.clip), clipOf(name)) << "overlapping events share a clip";
    }
    EXPECT_THAT(streamsOf(clipOf("quiet")), ElementsAre("h264"));
    EXPECT_THAT(streamsOf(clipOf("vp8")), ElementsAre("h264"));
    EXPECT_THAT(figureIn(clipOf("vp8")), Contains(Optional(_)));
}

TEST_F(Clips, HoldAnRtspCamerasSoundWhichNeverHarmsItsVideo)
{
    const std::string video = fmt::format(
        "filesrc location={} ! qtdemux ! rtph264pay name=pay0 audiotestsrc is-live=true ! ",
        film("walk.mp4", 0.5, 40, with(kQuickH264, {"-an"})).string());
    const std::vector<std::pair<const char *, Strings>> sounds{
        {"alawenc ! rtppcmapay", {"h264", "pcm_alaw"}},
        {"audioconvert ! avenc_aac ! aacparse ! rtpmp4gpay pt=97", {"h264", "aac"}},
        {"audioconvert ! rtpL16pay pt=97", {"h264"}},
        // It calls itself AAC, and lacks all that would say more.
        {"alawenc ! rtppcmapay pt=97 ! capssetter caps=application/x-rtp,encoding-name=MP4A-LATM",
         {"h264"}}};
    std::list<RtspCamera> cameras;
    std::string config = kRecording + kFinder;
    for (size_t i = 0; i < sounds.size(); ++i)
        config += steadyCamera(std::to_string(i),
                               cameras.emplace_back(video + sounds[i].first + " name=pay1"));
    RunningServer server(configure(config));
    for (size_t i = 0; i < sounds.size(); ++i) {
        server.awaitResult(std::to_string(i),
                           [](const nlohmann::json &line) { return line.at("frame") >= 25; });
        EXPECT_EQ(server.metric("camera_reconnects_total", std::to_string(i)), 0)
            << sounds[i].first;
    }
    server.stop();

    const Strings frames = framesOf(folder.path() / "walk.mp4");
    for (size_t i = 0; i < sounds.size(); ++i) {
        SCOPED_TRACE(sounds[i].first);
        const std::filesystem::path clip = fileOf(awaitEvent(std::to_string(i), "appear").clip);
        ASSERT_EQ(streamsOf(clip), sounds[i].second);
        EXPECT_THAT(framesOf(clip), AllOf(SizeIs(Ge(20)), IsSubsetOf(frames)));
        if (sounds[i].second.size() > 1)
            EXPECT_NEAR(pitchOf(clip), 440, 20);
    }
    EXPECT_THAT(server.log(), mentions("camera '2'", "L16", "record-sound=false"));
}

TEST_F(Clips, NeedNoParserAndNoEncoder)
{
    const RtspCamera camera;
    RunningServer server(configure(kRecording + kFinder + steadyCamera("gate", camera)), {},
                         {"GST_PLUGIN_FEATURE_RANK=h264parse:NONE,x264enc:NONE,openh264enc:NONE"});
    EXPECT_THAT(figureIn(fileOf(awaitEvent("gate", "appear").clip)), Not(IsEmpty()));
}

TEST_F(Clips, AndSnapshotsOfARedactedCameraShowNothingThatIsHidden)
{
    film("walk.mp4", 0, 2.5, kQuickH264);
    RunningServer server(
        configure(kRecording + kFollower + walkwayCamera("plain", "walk.mp4", "loop=false\n") +
                  walkwayCamera("hidden", "walk.mp4",
                                "loop=false\nredact-labels=person\nredact-style=fill\n")));
    server.process().awaitMessage("the file has ended", 2);
    server.stop();

    const server::EventRecord plain = awaitEvent("plain", "cross");
    EXPECT_THAT(figureIn(fileOf(plain.appearance.snapshot)),
                ElementsAre(Optional(DoubleNear(0.6, 0.15))));
    const server::EventRecord crossing = awaitEvent("hidden", "cross");
    EXPECT_THAT(streamsOf(fileOf(crossing.clip)), ElementsAre("h264")) << "a voice is not redacted";
    // At the edges the model overlooks the figure's first and last sliver.
    const auto isHidden = AnyOf(Eq(std::nullopt), Optional(Not(DoubleNear(0.5, 0.47))));
    EXPECT_THAT(figureIn(fileOf(crossing.clip)), AllOf(SizeIs(Ge(15)), Each(isHidden)));
    for (const server::EventRecord &event : stored("hidden"))
        EXPECT_THAT(figureIn(fileOf(event.appearance.snapshot)), ElementsAre(isHidden));
}

TEST_F(Clips, AndSnapshotsAreUpright)
{
    const std::filesystem::path upright =
        film("walk.mp4", 0, 2.5, with(kQuickH264, {"-an", "-vf", "transpose=clock"}));
    output({"ffmpeg", "-v", "error", "-i", upright, "-c", "copy", "-metadata:s:v", "rotate=90",
            folder.path() / "turned.mp4"});
    const auto expected = figureIn(folder.path() / "turned.mp4");
    ASSERT_THAT(expected.at(5), Optional(Lt(0.3))) << "ffmpeg shows it walking to the right";

    RunningServer server(
        configure(kRecording + kFollower + walkwayCamera("gate", "turned.mp4", "loop=false\n")));
    server.process().awaitMessage("the file has ended");
    server.stop();
    const server::EventRecord crossing = awaitEvent("gate", "cross");
    EXPECT_EQ(crossing.kind.direction, "backward");
    EXPECT_EQ(figureIn(fileOf(crossing.clip)), expected);
    const vision::Box box = crossing.appearance.box.value_or(vision::Box());
    EXPECT_THAT(figureIn(fileOf(crossing.appearance.snapshot)),
                ElementsAre(Optional(DoubleNear(centreOf(box).x, 0.02))));
}

/// Clips from a tape that the test fills, with a JPEG for each of ten frames a second.
class Cutting : public Clips {
protected:
    static constexpr GstClockTime kFrame = GST_SECOND / 10;

    Cutting()
    {
        const std::string jpeg =
            contentsOf(film("frame.jpg", 0, 0.1, {"-an", "-pix_fmt", "yuvj420p", "-update", "1"}));
        frame_.data = server::BufferPtr(gst_buffer_new_memdup(jpeg.data(), jpeg.size()));
        frame_.format = std::make_shared<server::TrackFormat>(server::TrackFormat{
            .codec = server::TrackFormat::Codec::Jpeg, .width = kWidth, .height = kHeight});
    }

    /// Key frames come every two seconds.
    void playUntil(double seconds)
    {
        for (; double(frame_.moment) <= seconds * GST_SECOND; frame_.moment += kFrame) {
            frame_.isKey = frame_.moment % (20 * kFrame) == 0;
            tape->addVideo(frame_);
            if (frame_.moment % GST_SECOND == 0)
                cutter.tend();
        }
    }

    server::EventRecord eventAt(double seconds)
    {
        playUntil(seconds);
        server::Notice notice{.cue = {tape, GstClockTime(seconds * GST_SECOND)}};
        cutter.cover(notice);
        return notice.event;
    }

    void skipTo(int seconds) { frame_.moment = seconds * GST_SECOND; }
    size_t lengthOf(const server::EventRecord &event)
    {
        return framesOf(fileOf(event.clip)).size();
    }

    const std::shared_ptr<server::Tape> tape = std::make_shared<server::Tape>();
    server::Store store{{folder.path() / "store"}};
    server::LossCounter losses{"clips"};
    server::ClipCutter cutter{store, losses};

private:
    server::Packet frame_;
};

TEST_F(Cutting, BeginsAtTheKeyFrameBeforeThePreRollAndJoinsWhatOverlaps)
{
    const server::EventRecord first = eventAt(40.5);
    EXPECT_EQ(first.clipOffsetMs, 6500);
    EXPECT_GE(lengthOf(first), 65u) << "it plays as soon as it is listed";
    const server::EventRecord second = eventAt(50);
    const server::EventRecord third = eventAt(63);
    playUntil(80);

    EXPECT_EQ(fileOf(second.clip), fileOf(first.clip));
    EXPECT_EQ(second.clipOffsetMs, 16'000);
    EXPECT_EQ(lengthOf(first), 211u) << "from 34 s to 55 s";
    EXPECT_EQ(third.clipOffsetMs, 5000);
    EXPECT_EQ(lengthOf(third), 101u) << "from 58 s to 68 s";
    EXPECT_EQ(store.media().growingBytes(), 0u);
}

TEST_F(Cutting, GoesOnWhileSomethingMovesButNotOverAnOutage)
{
    const server::EventRecord first = eventAt(1);
    for (int second = 2; second <= 20; ++second) {
        tape->lastActivity = second * GST_SECOND;
        playUntil(second);
    }
    playUntil(22);
    tape->interrupt();
    skipTo(25);
    const server::EventRecord second = eventAt(27);
    playUntil(40);
    EXPECT_EQ(lengthOf(first), 221u);
    EXPECT_EQ(second.clipOffsetMs, 1000) << "from the first key frame after the outage";
    EXPECT_EQ(losses.count(), 0u);
}

TEST_F(Cutting, LeavesAFileThatPlaysWhereverAKillStrikes)
{
    const server::EventRecord event = eventAt(1);
    const size_t listed = file_size(fileOf(event.clip));
    playUntil(5);
    const std::string whole = contentsOf(fileOf(event.clip));
    std::mt19937 random(22); // NOLINT(cert-msc51-cpp)
    for (const size_t size : {listed, listed + 3, listed + 50,
                              listed + random() % (whole.size() - listed), whole.size() - 1}) {
        const std::filesystem::path file = folder.write("cut.mp4", whole.substr(0, size));
        EXPECT_THAT(server::trimClip(file), AllOf(Ge(listed), Le(size)));
        EXPECT_GE(framesOf(file).size(), 10u) << size;
    }
    EXPECT_EQ(server::trimClip(folder.write("cut.mp4", whole.substr(0, listed - 1))), 0u);
}

TEST(RtpRetimer, KeepsTheCamerasSpacingAndFollowsItsDrift)
{
    std::mt19937 random(23); // NOLINT(cert-msc51-cpp)
    server::RtpRetimer retimer;
    // Its stamps wrap round within a minute, and its clock is slow by 100 parts in a million.
    const auto retime = [&](int64_t frame, GstClockTime delay) {
        return GstClockTimeDiff(retimer.retime(uint32_t(0xffc00000 + 3600 * frame), 90'000,
                                               40'004'000 * frame + delay));
    };
    for (int frame = 0; frame < 2000; ++frame)
        ASSERT_EQ(retime(frame, frame > 0 ? random() % (80 * GST_MSECOND) : 0),
                  frame * 40 * GST_MSECOND);
    constexpr int64_t kTwoHours = 180'000;
    GstClockTimeDiff last = retime(2000, 0);
    for (int64_t frame = 2001; frame <= kTwoHours; ++frame) {
        const GstClockTimeDiff time = retime(frame, 0);
        ASSERT_NEAR(double(time - std::exchange(last, time)), 40e6, 1e4);
    }
    EXPECT_NEAR(double(last), 40'004'000.0 * kTwoHours, 120e6);
    EXPECT_EQ(retime(kTwoHours + 1, 5 * GST_SECOND), 40'004'000 * (kTwoHours + 1) + 5 * GST_SECOND);
}

} // namespace
} // namespace onnxinfer::test
