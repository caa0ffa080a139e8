// The HTTP API, and who may have it.
#include "pipelines/server/store/store.h"
#include "pipelines/server/support/glib.h"
#include "pipelines/server/support/names.h"
#include "pipelines/server/web/guess_limit.h"
#include "pipelines/server/web/http/messages.h"
#include "tests/server/site.h"

#include <turbojpeg.h>

#include <future>

namespace onnxinfer::test {
namespace {

using namespace ::testing;
using namespace std::chrono_literals;
using server::HttpHeaders;

struct FullReply : Reply {
    nlohmann::json json() const { return nlohmann::json::parse(body); }

    HttpHeaders headers;
};

FullReply fetch(const RunningServer &server, const std::string &path,
                const HttpHeaders &headers = {}, const char *method = "GET")
{
    const server::ObjectPtr<SoupSession> session(
        soup_session_new_with_options("proxy-resolver", nullptr, nullptr));
    const server::ObjectPtr<SoupMessage> message(soup_message_new(
        method, fmt::format("http://127.0.0.1:{}{}", server.httpPort(), path).c_str()));
    for (const auto &[name, value] : headers)
        soup_message_headers_replace(soup_message_get_request_headers(message.get()), name.c_str(),
                                     value.c_str());
    const Handle<GBytes, g_bytes_unref> body(
        soup_session_send_and_read(session.get(), message.get(), nullptr, nullptr));
    require(body != nullptr, "no answer to {}", path);
    size_t size = 0;
    const auto *text = static_cast<const char *>(g_bytes_get_data(body.get(), &size));
    FullReply reply{{soup_message_get_status(message.get()), {text, text + size}}, {}};
    soup_message_headers_foreach(
        soup_message_get_response_headers(message.get()),
        [](const char *name, const char *value, void *all) {
            static_cast<HttpHeaders *>(all)->emplace(name, value);
        },
        &reply.headers);
    return reply;
}

template <typename... Words>
auto isRefusal(int status, const Words &...words)
{
    return AllOf(Field(&Reply::status, status), Field(&Reply::body, mentions(words...)));
}

HttpHeaders basicLogin(const std::string &login)
{
    const server::StringPtr encoded(
        g_base64_encode(reinterpret_cast<const guchar *>(login.data()), login.size()));
    return {{"Authorization", fmt::format("Basic {}", encoded.get())}};
}

std::pair<int, int> sizeOfJpeg(std::string jpeg)
{
    const Handle<void, tjDestroy> decoder(tjInitDecompress());
    std::pair size(0, 0);
    tjDecompressHeader(decoder.get(), reinterpret_cast<unsigned char *>(jpeg.data()), jpeg.size(),
                       &size.first, &size.second);
    return size;
}

class Api : public Site {
protected:
    server::Store openStore() const
    {
        return server::Store({.folder = folder.path() / "recordings", .retainDays = 36'500});
    }

    std::filesystem::path recordingConfig() const
    {
        return configure("[server]\nrecordings=recordings\nretain-days=3650\n");
    }

    /// Of every page.
    static std::vector<int> idsAt(const RunningServer &server, nlohmann::json path)
    {
        std::vector<int> ids;
        while (!path.is_null()) {
            const nlohmann::json page = fetch(server, path).json();
            for (const nlohmann::json &event : page.at("events"))
                ids.push_back(event.at("id"));
            path = page.at("next");
        }
        return ids;
    }

    /// In UTC.
    const server::Time midnight =
        std::chrono::floor<std::chrono::days>(server::calendarTime()) - 48h;
    const std::string day = server::toText(midnight).substr(0, 10);
};

TEST_F(Api, FiltersEventsAndPagesThroughThem)
{
    // Pairs share a time, so that a page can end between them.
    std::vector<server::EventRecord> events;
    events.reserve(250);
    for (int i = 0; i < 250; ++i) {
        events.push_back({.time = midnight + (i / 2 - 25) * 10min,
                          .kind = {i % 2 ? "a&b c+" : "gate", i % 5 ? "appear" : "enter",
                                   i % 3 ? "person" : "car", i % 5 ? "" : "' OR 1"}});
    }
    openStore().events().add(events);
    const RunningServer server(recordingConfig(), {}, {"TZ=AAA-1"});
    const auto expectIds = [&](const std::string &query, const std::function<bool(int)> &takes) {
        std::vector<int> ids;
        for (int i = 249; i >= 0; --i) {
            if (takes(i))
                ids.push_back(i + 1);
        }
        EXPECT_EQ(idsAt(server, "/api/events?" + query), ids) << query;
    };
    EXPECT_EQ(fetch(server, "/api/events").json().at("events").size(), 100);
    expectIds("limit=33", [](int) { return true; });
    expectIds("limit=1000&camera=gate&camera=a%26b+c%2B", [](int) { return true; });
    expectIds("limit=7&camera=a%26b%20c%2B&label=car", [](int i) { return i % 2 && i % 3 == 0; });
    expectIds("rule=%27+OR+1", [](int i) { return i % 5 == 0; });
    expectIds("type=appear&type=cross", [](int i) { return i % 5 != 0; });
    expectIds("camera=nobody", [](int) { return false; });
    // Events 50 and 51 are at midnight in UTC, and 38 and 39 at the server's.
    for (const char *time : {"T00:00:00Z", "t00:00:00.000z", "T02:00:00+02:00", "T01:00",
                             "T05:30:00%2B05:30", "%2001:00:00"}) {
        expectIds("after=" + day + time, [](int i) { return i > 51; });
        expectIds("before=" + day + time, [](int i) { return i < 50; });
    }
    expectIds("after=" + day, [](int i) { return i >= 38; });
    expectIds("before=" + day, [](int i) { return i < 38; });
    EXPECT_EQ(fetch(server, "/api/filters").json().at("label"), nlohmann::json({"car", "person"}));

    for (const auto &[query, cause] : HttpHeaders{{"cam=gate", "'cam'"},
                                                  {"limit=0", "1 to 1000"},
                                                  {"limit=1001", "1 to 1000"},
                                                  {"limit=1&limit=2", "once"},
                                                  {"label=", "label: the value is missing"},
                                                  {"label=%FF", "UTF-8"},
                                                  {"label=a%00", "UTF-8"},
                                                  {"type=crossed", "type: 'crossed'"},
                                                  {"after=yesterday", "after: 'yesterday'"},
                                                  {"before=2025-02-30", "before: '2025-02-30'"},
                                                  {"after=2025-02-02&before=2025-02-01", "swap"},
                                                  {"cursor=7", "cursor"}})
        EXPECT_THAT(fetch(server, "/api/events?" + query), isRefusal(400, cause)) << query;
}

TEST_F(Api, GivesCountsByTheHourAsJsonAndAsCsvWithoutFormulas)
{
    const std::string camera = "=1,\"2\";@3";
    std::vector<server::EventRecord> events{
        {.time = midnight - 1min, .kind = {"gate", "cross", "car", "door", "forward"}},
        {.time = midnight, .kind = {"gate", "cross", "car", "door", "forward"}},
        {.time = midnight + 5min, .kind = {"gate", "cross", "person", "door", "forward"}},
        {.time = midnight + 59min, .kind = {"gate", "cross", "car", "door", "backward"}},
        {.time = midnight + 1h, .kind = {camera, "enter", "car", "-till"}},
        {.time = midnight + 1h, .kind = {camera, "exit", "car", "-till"}}};
    openStore().events().add(events);
    const RunningServer server(recordingConfig(), {}, {"TZ=UTC"});

    FullReply csv = fetch(server, "/api/counts.csv?after=" + day);
    EXPECT_THAT(csv.headers["Content-Type"], StartsWith("text/csv"));
    EXPECT_EQ(csv.body, fmt::format("hour,camera,rule,forward,backward,entered\r\n"
                                    "{0}T00:00:00Z,\"gate\",\"door\",2,1,0\r\n"
                                    "{0}T01:00:00Z,\"'=1,\"\"2\"\";'@3\",\"'-till\",0,0,1\r\n",
                                    day));
    const nlohmann::json row{{"hour", day + "T00:00:00Z"},
                             {"camera", "gate"},
                             {"rule", "door"},
                             {"forward", 1},
                             {"backward", 0},
                             {"entered", 0}};
    EXPECT_EQ(fetch(server, "/api/counts?label=person").json().at("counts"),
              nlohmann::json::array({row}));
    EXPECT_EQ(fetch(server, "/api/counts").json().at("counts").size(), 3);
    EXPECT_THAT(fetch(server, "/api/counts?limit=1"), isRefusal(400, "limit"));
}

TEST_F(Api, SendsRangesOfAClip)
{
    std::string clip(700'000, '\0');
    for (size_t i = 0; i < clip.size(); ++i)
        clip[i] = char(i % 251);
    const std::string path = "/api/media/" + [&] {
        server::Store store = openStore();
        const server::MediaName name = store.media().beginClip({"gate", midnight}, "mov", clip);
        store.media().finishClip(name);
        return name.text();
    }();
    const RunningServer server(recordingConfig());

    for (const auto &[range, first, last] : {std::tuple("0-1", 0, 1),
                                             {"0-", 0, 699'999},
                                             {"300000-600000", 300'000, 600'000},
                                             {"699999-99999999999999999999", 699'999, 699'999},
                                             {"-10", 699'990, 699'999},
                                             {"-800000", 0, 699'999}}) {
        FullReply reply = fetch(server, path, {{"Range", fmt::format("bytes={}", range)}});
        EXPECT_EQ(reply.status, 206) << range;
        EXPECT_EQ(reply.headers["Content-Range"], fmt::format("bytes {}-{}/700000", first, last));
        EXPECT_TRUE(reply.body == clip.substr(first, last - first + 1)) << range;
    }
    for (const char *ignored : {"bytes=5-2", "bytes=0-1,5-6", "lines=1-2", "bytes=-"}) {
        const FullReply reply = fetch(server, path, {{"Range", ignored}});
        EXPECT_TRUE(reply.status == 200 && reply.body == clip) << ignored;
    }
    for (const char *outside : {"bytes=700000-", "bytes=-0"}) {
        FullReply reply = fetch(server, path, {{"Range", outside}});
        EXPECT_EQ(reply.status, 416);
        EXPECT_EQ(reply.headers["Content-Range"], "bytes */700000");
    }
    EXPECT_THAT(fetch(server, path, {}, "HEAD").headers,
                IsSupersetOf(HttpHeaders{{"Content-Length", "700000"},
                                         {"Content-Type", "video/mp4"},
                                         {"Accept-Ranges", "bytes"},
                                         {"Cache-Control", "no-store"}}));

    for (const char *name : {"1.mp4", "2.mov", "1", "", "events.db", "..%2Fevents.db"})
        EXPECT_EQ(fetch(server, fmt::format("/api/media/{}", name)).status, 404) << name;
    std::filesystem::remove_all(folder.path() / "recordings" / "clips");
    EXPECT_EQ(fetch(server, path).status, 404);
}

TEST_F(Api, IndexesAClipSoThatAPlayerNeedNotReadItAll)
{
    const auto run = [&](const Strings &command) {
        Process process(command, folder.path() / "tool");
        EXPECT_EQ(process.wait(), 0) << process.errors();
        return process.output() + process.errors();
    };
    // Its key frames lie in the middle of fragments, and most fragments have none.
    const std::string plain = folder.path() / "plain.mov";
    run({"ffmpeg", "-f", "lavfi", "-i", "testsrc2=s=160x120:r=10:d=60", "-f", "lavfi", "-i",
         "sine=r=8000:d=60", "-g", "25", "-c:a", "pcm_alaw", "-frag_duration", "1000000",
         "-movflags", "empty_moov+default_base_moof+skip_trailer", plain});
    const std::string clip = contentsOf(plain);
    openStore().media().beginClip({"gate", midnight}, "mov", clip);
    const RunningServer server(recordingConfig());

    const std::string path = fmt::format("/api/media/1.mov?indexed={}", clip.size());
    const std::string whole = fetch(server, path).body;
    const std::string indexed = folder.write("indexed.mov", whole);
    const size_t inIndex = whole.find("sidx") + 9;
    EXPECT_TRUE(fetch(server, path, {{"Range", fmt::format("bytes={}-", inIndex)}}).body ==
                whole.substr(inIndex));
    for (const char *start : {"0", "32.2", "34.9", "58"}) {
        const auto framesOf = [&](const std::string &file) {
            return run({"ffmpeg", "-v", "error", "-ss", start, "-i", file, "-t", "2", "-an", "-f",
                        "framecrc", "-"});
        };
        EXPECT_EQ(framesOf(indexed), framesOf(plain)) << start;
    }
    const std::string probed = run({"ffprobe", "-v", "debug", indexed});
    EXPECT_THAT(probed, HasSubstr("Duration: 00:01:00."));
    EXPECT_LT(std::stoul(probed.substr(probed.rfind("Statistics: ") + 12)), clip.size() / 4);

    // As while it was being written: the half of a fragment is left out.
    const auto lengthWith = [&](size_t bytes) {
        return fetch(server, fmt::format("/api/media/1.mov?indexed={}", bytes)).body.size();
    };
    EXPECT_EQ(lengthWith(clip.size() - 1), lengthWith(clip.rfind("moof") - 4));
    EXPECT_LT(lengthWith(clip.size() - 1), whole.size());
}

TEST_F(Api, ShowsCamerasOfAnyName)
{
    RtspCamera camera;
    const Strings names{".", "..", "../a/./b", "100%2F", "<script>", "süd+ ?#"};
    std::string config = kFinder + "[server]\nrecordings=recordings\n" +
                         "[zone all]\ncamera=<script>\npoints=0.1,0.1;0.9,0.1;0.9,0.9;0.1,0.9\n";
    for (const std::string &name : names)
        config += steadyCamera(name, camera) + (name == ".." ? "redact-labels=thing\n" : "");
    const RunningServer server(configure(config));
    for (const std::string &name : names) {
        const std::string path = "/api/cameras/" + server::asPathSegment(name) + "/snapshot.jpg";
        await("a picture of " + name, [&] { return fetch(server, path).status == 200; });
        EXPECT_EQ(sizeOfJpeg(fetch(server, path).body), std::pair(160, 120));
    }
    EXPECT_THAT(fetch(server, "/api/cameras/a/snapshot.jpg"), isRefusal(404, "no camera 'a'"));

    nlohmann::json events;
    await("an entry", [&] {
        events = fetch(server, "/api/events?type=enter").json().at("events");
        return !events.empty();
    });
    EXPECT_EQ(sizeOfJpeg(fetch(server, events[0].at("snapshot")).body), std::pair(160, 120));
    const nlohmann::json cameras = fetch(server, "/api/cameras").json().at("cameras");
    EXPECT_EQ(cameras.at(1).at("redacted"), true);
    EXPECT_EQ(cameras.at(4), R"({
        "name": "<script>", "state": "online", "redacted": false,
        "snapshot": "/api/cameras/%3Cscript%3E/snapshot.jpg",
        "rules": [{"name": "all", "kind": "zone", "labels": [], "anchor": "bottom",
                   "points": [[0.1, 0.1], [0.9, 0.1], [0.9, 0.9], [0.1, 0.9]]}],
        "counts": {"all": {"inside": 1, "entered": 1}}})"_json);

    // More at once than there are turns.
    std::vector<std::future<FullReply>> frames(40);
    for (auto &frame : frames)
        frame =
            std::async(std::launch::async, [&] { return fetch(server, "/api/frame?camera=."); });
    for (auto &frame : frames) {
        EXPECT_THAT(frame.get().json().at("objects").at(0).at("box").get<std::vector<double>>(),
                    Pointwise(DoubleNear(0.01), {0.25, 0.25, 0.5, 0.5}));
    }

    camera.freeze();
    await("the same frame again", [&] {
        const std::string id = fetch(server, "/api/frame?camera=.").json().at("id");
        return fetch(server, "/api/frame?camera=.&unless=" + id).status == 204;
    });
    camera.kill();
    server.awaitUp("<script>", false);
    await("a refusal", [&] { return fetch(server, cameras.at(4).at("snapshot")).status == 503; });
    EXPECT_EQ(fetch(server, "/api/cameras").json().at("cameras").at(4).at("state"), "offline");
}

TEST_F(Api, OnLoopbackAnswersOnlyThisMachinesOwnPages)
{
    const RunningServer server(configure("[server]\n"));
    EXPECT_THAT(server.log(), HasSubstr("the page is at http://127.0.0.1:"));
    FullReply page = fetch(server, "/");
    EXPECT_THAT(page.body, StartsWith("<!doctype html>"));
    EXPECT_THAT(page.headers["Content-Security-Policy"],
                mentions("default-src 'none'", "frame-ancestors 'none'"));
    EXPECT_EQ(page.headers["Cross-Origin-Resource-Policy"], "same-origin");
    EXPECT_EQ(page.headers["X-Content-Type-Options"], "nosniff");
    EXPECT_EQ(fetch(server, "/api/cameras", {}, "DELETE").status, 405);
    for (const char *path : {"/api/events", "/api/counts", "/api/counts.csv", "/api/media/1.jpg"})
        EXPECT_THAT(fetch(server, path), isRefusal(404, "recordings="));

    const auto from = [](const char *site, const char *mode, const char *destination) {
        return HttpHeaders{
            {"Sec-Fetch-Site", site}, {"Sec-Fetch-Mode", mode}, {"Sec-Fetch-Dest", destination}};
    };
    for (const HttpHeaders &own : {HttpHeaders{{"Host", "LocalHost"}},
                                   {{"Host", "[::1]:80"}},
                                   {{"Host", "localhost:8"}, {"Origin", "http://localhost:8"}},
                                   from("same-origin", "cors", "empty"),
                                   from("cross-site", "navigate", "document")})
        EXPECT_EQ(fetch(server, "/api/cameras", own).status, 200) << PrintToString(own);
    for (const HttpHeaders &foreign : {HttpHeaders{{"Host", "example.org"}},
                                       {{"Host", "127.0.0.1.example.org"}},
                                       {{"Host", "localhost.example.org"}},
                                       {{"Origin", "http://example.org"}},
                                       {{"Origin", "http://127.0.0.1:1"}},
                                       {{"Origin", "null"}},
                                       from("cross-site", "no-cors", "image"),
                                       from("same-site", "navigate", "iframe")}) {
        for (const char *path : {"/", "/api/cameras"})
            EXPECT_EQ(fetch(server, path, foreign).status, 403) << PrintToString(foreign);
        EXPECT_EQ(fetch(server, "/metrics", foreign).status, 200);
    }
}

TEST_F(Api, OffLoopbackIsClosedWithoutAPassword)
{
    const RunningServer server(configure("[server]\nhttp-address=0.0.0.0\n"));
    EXPECT_THAT(server.log(), AllOf(HasSubstr("set http-password"), Not(HasSubstr("page is at"))));
    for (const char *path : {"/", "/page/main.js", "/api/cameras", "/api/media/1.jpg"})
        EXPECT_THAT(fetch(server, path), isRefusal(403, "set http-password"));
    for (const char *path : {"/metrics", "/healthz"})
        EXPECT_EQ(fetch(server, path).status, 200);
}

TEST_F(Api, WithAPasswordAsksForItAndLimitsGuesses)
{
    for (const std::string address : {"127.0.0.1", "0.0.0.0"}) {
        const RunningServer server(
            configure("[server]\nhttp-password=sé:same\nhttp-address=" + address + '\n'));
        FullReply reply = fetch(server, "/api/cameras");
        EXPECT_EQ(reply.status, 401);
        EXPECT_THAT(reply.headers["WWW-Authenticate"], StartsWith("Basic "));
        HttpHeaders right = basicLogin("viewer:sé:same");
        EXPECT_EQ(fetch(server, "/api/cameras", right).status, 200);
        right["Host"] = "example.org";
        EXPECT_EQ(fetch(server, "/", right).status, address == "0.0.0.0" ? 200 : 403);
        right.erase("Host");

        for (const char *wrong : {"viewer:sé", "viewer:sé:same2", "other:sé:same", ":", ""})
            EXPECT_EQ(fetch(server, "/", basicLogin(wrong)).status, 401) << wrong;
        await("guesses to run out, for the right password too", [&] {
            return fetch(server, "/", basicLogin("viewer:guess")).status == 429 &&
                   fetch(server, "/", right).status == 429;
        });
        EXPECT_EQ(fetch(server, "/healthz").status, 200);
    }
}

TEST(GuessLimit, CountsByNetworkAndGivesGuessesBackSlowly)
{
    server::GuessLimit limit;
    const server::Clock::time_point start = server::Clock::now();
    for (char host = 'a'; host < 'a' + 10; ++host) {
        EXPECT_TRUE(limit.allows("network1-host-0z", start));
        limit.noteWrong(std::string("network1-host-0") + host, start);
    }
    EXPECT_FALSE(limit.allows("network1-host-0z", start + 5s));
    EXPECT_TRUE(limit.allows("network2-host-0z", start));
    EXPECT_TRUE(limit.allows("network1-host-0z", start + 6s));
    limit.noteWrong("network1-host-0z", start + 6s);
    EXPECT_FALSE(limit.allows("network1-host-0z", start + 6s));
}

} // namespace
} // namespace onnxinfer::test
