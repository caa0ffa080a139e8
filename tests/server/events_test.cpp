// Rules in the configuration, and what becomes of their events.
#include "pipelines/server/config/invocation.h"
#include "pipelines/server/recording/photographer.h"
#include "tests/server/walkway.h"

#include <csignal>
#include <thread>

namespace onnxinfer::test {
namespace {

using namespace ::testing;

/// Around what kFinder finds.
const std::string kBay = "[zone bay]\ncamera=gate\npoints=0.2,0.5;0.8,0.5;0.8,0.9;0.2,0.9\n";

class Rules : public Walkway {
protected:
    std::string complaintOf(const std::string &text) const
    {
        return refusal([&] { server::Config::load(configure(text)); });
    }

    void reload(RunningServer &server, const std::string &text)
    {
        configure(text);
        server.process().signal(SIGHUP);
        server.process().awaitMessage("reloaded", ++reloads_);
    }

    Strings typesAt(const std::string &camera)
    {
        Strings types;
        for (const server::EventRecord &event : stored(camera))
            types.push_back(event.kind.type);
        return types;
    }

    /// Five lines.
    const std::string offline = kFinder + cameraGroup("gate", "rtsp://127.0.0.1/gate");

private:
    int reloads_ = 0;
};

auto hasCount(const char *rule, const char *key, int count)
{
    return [=](const nlohmann::json &line) {
        return line.value(nlohmann::json::json_pointer(fmt::format("/counts/{}/{}", rule, key)),
                          -1) == count;
    };
}

TEST_F(Rules, GoToTheirCamerasUnderNamesThatMayRepeat)
{
    const server::Config config =
        server::Config::load(configure(kFollower + walkwayCamera("gate", "/dev/video0") +
                                       walkwayCamera("yard", "/dev/video1") + kBay));
    const auto isCalled = [](const char *name) { return Field(&vision::Rule::name, name); };
    EXPECT_THAT(config.cameras.at(0).analysis.rules,
                ElementsAre(isCalled("door"), isCalled("bay")));
    EXPECT_THAT(config.cameras.at(1).analysis.rules, ElementsAre(isCalled("door")));
}

TEST_F(Rules, AndTheStoresKeysHaveTheirMistakesNamed)
{
    const std::vector<std::array<std::string, 3>> cases{
        {"[line door]\npoints=0,0;1,1\n", ":6:", "camera=gate"},
        {"[line door]\ncamera=gat\npoints=0,0;1,1\n", ":7:", "did you mean 'gate'"},
        {"[line door]\ncamera=gate\npoints=0,0;640,480\n", ":8:", "not pixels"},
        {"[lines door]\n", ":6:", "did you mean 'line'"},
        {kBay + kBay, ":9:", "already used on line 6"},
        {"track=false\n" + kBay, ":8:", "track=false"},
        {"redact-style=smudge\n", ":6:", "one of blur, pixelate, fill"},
        {"labels=person\n", ":6:", "no key 'labels'"},
        {"[server]\nretain-days=3\n", ":7:", "recordings=FOLDER"},
        {"[server]\nrecordings=true\n", ":7:", "./true"},
        {"[server]\nrecordings=finder.onnx\n", ":7:", "not a folder"},
        {"[server]\nrecordings=no/such\n", ":7:", "there is no folder"},
        {"[server]\nrecordings=store\nretain-days=1,5\n", ":8:", "such as 14 or 0.5"},
        {"[server]\nrecordings=store\nretain-mb=10G\n", ":8:", "whole number"},
        {"[server]\nhttp-user=me\n", ":7:", "http-password"},
        {"[server]\nwebhook=example.invalid/hook\n", ":7:", "https://HOST/PATH"},
        {"[mqtt]\nusername=me\n", ":7:", "did you mean 'user'"},
        {"[mqtt]\nresults=all\n", ":7:", "frames, events or off"},
        {"[mqtt]\nkey-file=finder.onnx\n", ":7:", "cert-file"}};
    for (const auto &[text, line, words] : cases)
        EXPECT_THAT(complaintOf(offline + text), mentions(line, words)) << text;
}

TEST_F(Rules, AndPasswordsAreReadAsEditorsSaveThem)
{
    using namespace std::string_literals;
    for (const std::string &bytes : {"\xef\xbb\xbfpw\r\n"s, "\xff\xfep\0w\0"s}) {
        folder.write("password", bytes);
        const server::Config config =
            server::Config::load(configure(kFinder + cameraGroup("K\u00fcche", "/dev/video0") +
                                           "[server]\nhttp-password-file=password\n" +
                                           "[line door]\ncamera=Ku\u0308che\npoints=0,0;1,1\n"));
        EXPECT_EQ(config.server.httpLogin.password, "pw");
        EXPECT_THAT(config.cameras.at(0).analysis.rules, SizeIs(1));
    }
}

TEST_F(Rules, AndRedactionAreTriedAgainstTheModelsLabels)
{
    const auto check = [&](const std::string &text) {
        Process server({fromEnvironment("ONNXINFER_SERVER"), "--check", configure(offline + text)},
                       folder.path() / "check");
        const int status = server.wait();
        return std::pair(status, server.errors());
    };
    EXPECT_THAT(check("redact-style=fill\nredact-labels=thong\n"),
                Pair(1, mentions("site.conf:7:", "thong")));
    EXPECT_THAT(check(kBay + "labels=thong\n"),
                Pair(0, mentions("site.conf:6: warning", "'bay'", "thong")));
}

TEST_F(Rules, EachShardHasAStoreOfItsOwn)
{
    const auto folderOf = [&](int index) {
        return server::Invocation{configure(offline + kRecording), {index, 3}}
            .loadConfig()
            .server.recording.value_or(server::RecordingConfig())
            .folder;
    };
    EXPECT_EQ(folderOf(0), folder.path() / "store");
    EXPECT_EQ(folderOf(2), folder.path() / "store/shard-2");
}

TEST_F(Rules, AndThresholdsChangeWithoutARestart)
{
    const RtspCamera camera;
    const std::string gate = kRecording + steadyCamera("gate", camera);
    RunningServer server(configure(gate + kFinder));
    awaitEvent("gate", "appear");

    reload(server, gate + "still-ms=900\n" + kFinder + "threshold=0.6\n" + kBay);
    const nlohmann::json line = server.awaitResult("gate", hasCount("bay", "inside", 1));
    EXPECT_EQ(line.at("objects").at(0).at("track_id"), 1);
    reload(server, gate + kFinder + "threshold=0.6\n");
    awaitEvent("gate", "exit");
    EXPECT_THAT(typesAt("gate"), ElementsAre("appear", "enter", "exit"));

    const auto isEmpty = [](const nlohmann::json &result) {
        return wasInferred(result) && result.at("objects").empty();
    };
    reload(server, gate + "predict=false\n" + kFinder + "threshold=0.95\n");
    server.awaitResult("gate", isEmpty);
    reload(server, gate + "predict=false\n" + kFinder);
    server.awaitResult("gate", std::not_fn(isEmpty));
    reload(server, gate + kFinder + "[mask sign]\ncamera=gate\npoints=0,0;1,0;1,1;0,1\n");
    server.awaitResult("gate", isEmpty);
    server.expectUntouched("gate");
}

TEST_F(Rules, CountOnOverRestartsAndEndTheirTracksAtEach)
{
    const RtspCamera camera;
    const std::string gate = kRecording + kFinder + kBay + steadyCamera("gate", camera);
    {
        RunningServer server(configure(gate));
        server.awaitResult("gate", hasCount("bay", "entered", 1));
        reload(server, gate + "jitter-ms=100\n");
        server.awaitResult("gate", hasCount("bay", "entered", 2));
    }
    RunningServer server(configure(gate));
    server.awaitResult("gate", hasCount("bay", "entered", 3));
    server.stop();
    EXPECT_TRUE(hasCount("bay", "inside", 0)(server.results("gate").back()));
    Strings expected;
    for (int life = 0; life < 3; ++life)
        expected.insert(expected.end(), {"appear", "enter", "exit", "disappear"});
    EXPECT_EQ(typesAt("gate"), expected);

    using enum std::filesystem::perms;
    EXPECT_EQ(status(folder.path() / "store").permissions(), owner_all);
    for (const auto &entry : std::filesystem::recursive_directory_iterator(folder.path() / "store"))
        EXPECT_EQ(entry.status().permissions() & (group_all | others_all), none) << entry.path();
}

TEST_F(Rules, ThatHideMoreRestartTheCameraAndWithholdItsOldPicturesForGood)
{
    const RtspCamera camera;
    const std::string gate = kRecording + kFinder + steadyCamera("gate", camera);
    std::string plain;
    {
        RunningServer server(configure(gate + "redact-labels=thing\nredact-keep-text=true\n"));
        plain = toJson(awaitEvent("gate", "appear")).at("snapshot");
        reload(server, gate + "redact-labels=thing\nredact-keep-text=true\nredact-style=fill\n");
        server.expectUntouched("gate");
        EXPECT_EQ(server.request(plain).status, 200);

        reload(server, gate + "redact-labels=thing\n");
        EXPECT_EQ(server.request(toJson(awaitEvent("gate", "appear", 2)).at("snapshot")).status,
                  200);
        EXPECT_EQ(server.request(plain).status, 404);
    }
    const RunningServer server(configure(kRecording));
    EXPECT_EQ(server.request(plain).status, 404);
}

TEST_F(Rules, EndMovingTracksWhenTheirCameraGoesAwayAndKeepParkedOnes)
{
    RtspCamera camera(
        "videotestsrc is-live=true pattern=checkers-8 ! "
        "video/x-raw,format=I420,width=160,height=120,framerate=10/1 "
        "! x264enc speed-preset=ultrafast tune=zerolatency threads=1 ! rtph264pay name=pay0");
    const RunningServer server(configure(kRecording + kFinder + steadyCamera("gate", camera) +
                                         "still-ms=3600000\n" + steadyCamera("bay", camera) +
                                         "still-ms=1500\n"));
    server.awaitResult("bay", [](const nlohmann::json &line) { return line.at("frame") >= 40; });
    camera.kill();
    const server::EventRecord end = awaitEvent("gate", "disappear");
    EXPECT_EQ(server::toText(end.time), server.results("gate").back().value("time", ""));
    EXPECT_EQ(fileOf(end.clip), fileOf(awaitEvent("gate", "appear").clip));

    camera.start();
    server.awaitMoreResults("bay", 10);
    EXPECT_THAT(typesAt("bay"), ElementsAre("appear"));
}

TEST_F(Rules, GoOnWhileNothingCanBeWritten)
{
    const RtspCamera camera("videotestsrc is-live=true pattern=snow ! "
                            "video/x-raw,format=I420,width=640,height=480,framerate=10/1 "
                            "! x264enc speed-preset=ultrafast tune=zerolatency threads=1 "
                            "pass=quant ! rtph264pay name=pay0");
    const std::filesystem::path config =
        configure(kRecording + "results=off\n" + kFinder + steadyCamera("gate", camera));
    // Too little for the tables, and then for a clip.
    for (const auto &[limit, kind] :
         {std::pair("--fsize=8000", "event"), {"--fsize=400000", "clip"}}) {
        const RunningServer server(config, {}, {"prlimit", limit});
        await("a loss", [&, kind = kind] {
            return server.metric(fmt::format("recordings_lost_total{{kind=\"{}\"}}", kind)) > 0;
        });
        const double frames = server.metric("camera_frames_total", "gate");
        await("more frames",
              [&] { return server.metric("camera_frames_total", "gate") > frames + 3; });
        EXPECT_THAT(server.log(), mentions("the store is losing"));
        EXPECT_GE(server.metric("events_total"), 1);
    }
    EXPECT_THAT(awaitEvent("gate", "appear").clip, Eq(std::nullopt));
}

class Announcements : public Walkway {
protected:
    /// It sends the film to each client from its start.
    RtspCamera cameraShowing(double start, double length) const
    {
        const auto file =
            film("walk.mp4", start, length,
                 {"-an", "-c:v", "libx264", "-bf", "0", "-g", "10", "-sc_threshold", "0"});
        return RtspCamera(
            fmt::format("filesrc location={} ! qtdemux ! rtph264pay name=pay0", file.string()));
    }

    std::vector<nlohmann::json> heard() const
    {
        std::vector<nlohmann::json> events;
        for (const std::string &text : subscriber.messagesOn("onnxinfer/events/gate"))
            events.push_back(nlohmann::json::parse(text));
        return events;
    }

    std::filesystem::path download(const RunningServer &server, const std::string &path) const
    {
        const Reply reply = server.request(path);
        EXPECT_EQ(reply.status, 200) << path;
        return folder.write(std::filesystem::path(path).filename().string(), reply.body);
    }

    const Broker broker;
    const Subscriber subscriber{broker};
};

TEST_F(Announcements, OfACrossingComeWithItsSnapshotAndAClipThatBeginsBeforeIt)
{
    const RtspCamera camera = cameraShowing(6.5, 12);
    const RunningServer server(
        configure(kRecording + kFollower + broker.group() + walkwayCamera("gate", camera.uri())));
    subscriber.awaitMessages("onnxinfer/events/gate", 2);
    const nlohmann::json crossing = heard().at(1);
    EXPECT_EQ(crossing.at("type"), "cross");
    EXPECT_EQ(crossing.at("rule"), "door");
    // Down the screen, a walker's left is the screen's right.
    EXPECT_EQ(crossing.at("direction"), "backward");
    EXPECT_THAT(nlohmann::json::parse(server.request("/api/events?rule=door").body).at("events"),
                ElementsAre(crossing));

    const double place =
        crossing.at("box").at(0).get<double>() + crossing.at("box").at(2).get<double>() / 2;
    EXPECT_THAT(place, AllOf(Gt(0.5), Lt(0.75)));
    EXPECT_THAT(figureIn(download(server, crossing.at("snapshot"))),
                ElementsAre(Optional(DoubleNear(place, 0.02))));

    // The figure is first confirmed between 6.7 s and 7 s, so the clip begins at the key frame of 1
    // s.
    const size_t offset = (crossing.at("clip_offset_ms").get<size_t>() + 50) / 100;
    EXPECT_THAT(offset, AllOf(Ge(65u), Le(70u)));
    await("the clip to reach the crossing",
          [&] { return figureIn(fileOf(stored("gate").at(0).clip)).size() > offset + 2; });
    const auto frames = figureIn(download(server, crossing.at("clip")));
    EXPECT_THAT(frames.at(offset), Optional(DoubleNear(place, 0.02)));
    EXPECT_THAT(std::span(frames).first(55), Each(Eq(std::nullopt)));
}

TEST_F(Announcements, AreAllStoredAndTheirClipsPlayAfterKills)
{
    const RtspCamera camera = cameraShowing(0, 4);
    const std::string common = kRecording + kFollower + broker.group();
    configure(common + walkwayCamera("gate", camera.uri()));
    for (size_t life = 1; life <= 3; ++life) {
        Process server({fromEnvironment("ONNXINFER_SERVER"), "--http-port=off", "--rtsp-port=off",
                        folder.path() / "site.conf"},
                       folder.path() / "server");
        await("an event of this life", [&] {
            std::set<std::string> runs;
            for (const nlohmann::json &event : heard())
                runs.insert(event.at("run"));
            return runs.size() >= life;
        });
        std::this_thread::sleep_for(std::chrono::milliseconds(500) * (life - 1));
    }
    const RunningServer server(configure(common));
    const nlohmann::json events =
        nlohmann::json::parse(server.request("/api/events").body).at("events");
    for (const nlohmann::json &event : heard())
        EXPECT_THAT(events, Contains(event));
    std::set<std::string> clips;
    for (const nlohmann::json &event : events)
        clips.insert(event.at("clip"));
    EXPECT_THAT(clips, SizeIs(Ge(3u)));
    for (const std::string &clip : clips)
        EXPECT_THAT(figureIn(download(server, clip)), Not(IsEmpty()));
}

TEST(Photographer, GivesAnAppearanceItsBestFrameAndACrossingItsOwn)
{
    using enum vision::Event::Type;
    const server::CapsPtr caps(
        gst_caps_from_string("video/x-raw,format=GRAY8,width=100,height=100"));
    const server::BufferPtr pixels(gst_buffer_new_allocate(nullptr, 10'000, nullptr));
    server::Photographer photographer(true);
    const auto look = [&](std::optional<vision::Box> box,
                          std::optional<vision::Event::Type> type = {}) {
        vision::Results results;
        if (box) {
            results.objects = {
                {.id = 1, .kind = {.score = 0.8f}, .box = *box, .trackId = 7},
                {.id = 2, .parentId = 1, .findings = {.text = box->w >= 40 ? "AB 123" : ""}}};
        }
        if (type)
            results.events = {{*type, 7}};
        const server::Frame frame{pixels.get(), caps.get()};
        return photographer.review(&frame, {"gate", "run", {.width = 100, .height = 100}, results});
    };
    const auto isAt = [](float x) {
        return ResultOf(
            [](const server::Notice &notice) {
                return notice.event.appearance.box.value_or(vision::Box()).x;
            },
            FloatNear(x, 1e-4f));
    };

    EXPECT_THAT(look(vision::Box{0, 20, 20, 40}, Appear), ElementsAre(isAt(0)));
    EXPECT_THAT(look(vision::Box{20, 20, 40, 60}), IsEmpty());
    EXPECT_THAT(look(vision::Box{50, 20, 25, 40}, Cross), ElementsAre(isAt(0.5f)));
    EXPECT_THAT(look(vision::Box{90, 20, 10, 40}, Exit), ElementsAre(isAt(0.2f)))
        << "it is cut off";
    const std::vector<server::Notice> last = look(std::nullopt, Disappear);
    ASSERT_THAT(
        last, ElementsAre(isAt(0.2f), AllOf(isAt(0.2f), Field(&server::Notice::isRevision, true))));
    EXPECT_EQ(last[0].still, last[1].still);
    EXPECT_EQ(last[1].event.appearance.text, "AB 123");
}

} // namespace
} // namespace onnxinfer::test
