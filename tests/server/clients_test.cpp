// Clients of HTTP and RTSP that are slow, idle or too many.
#include "pipelines/server/output/client_limits.h"
#include "pipelines/server/store/store.h"
#include "pipelines/server/support/glib.h"
#include "tests/server/site.h"

#include <gio/gio.h>

#include <csignal>
#include <list>
#include <sys/socket.h>

namespace onnxinfer::test {
namespace {

using namespace ::testing;

/// A connection on loopback that says only what it is told to, and reads only on demand.
class RawClient {
public:
    explicit RawClient(int port, const std::string &opening = "")
        : socket_(g_socket_new(G_SOCKET_FAMILY_IPV4, G_SOCKET_TYPE_STREAM, G_SOCKET_PROTOCOL_TCP,
                               nullptr))
    {
        g_socket_set_option(socket_.get(), SOL_SOCKET, SO_RCVBUF, 4096, nullptr);
        g_socket_set_timeout(socket_.get(), 60);
        const server::ObjectPtr<GSocketAddress> address(
            g_inet_socket_address_new_from_string("127.0.0.1", port));
        require(g_socket_connect(socket_.get(), address.get(), nullptr, nullptr), "cannot connect");
        send(opening);
    }

    void send(const std::string &text) const
    {
        g_socket_send(socket_.get(), text.c_str(), text.size(), nullptr, nullptr);
    }

    /// Sends an RTSP request that must succeed, and returns the header that names the session.
    std::string ask(const std::string &method, const std::string &uri,
                    const std::string &headers) const
    {
        send(fmt::format("{} {} RTSP/1.0\r\nCSeq: 1\r\n{}\r\n", method, uri, headers));
        std::string answer;
        for (char letter = 0; !answer.ends_with("\r\n\r\n"); answer += letter)
            require(g_socket_receive(socket_.get(), &letter, 1, nullptr, nullptr) == 1,
                    "no answer to {}", method);
        EXPECT_THAT(answer, HasSubstr("RTSP/1.0 200"));
        const size_t at = std::min(answer.find("Session: "), answer.size());
        return answer.substr(at, answer.find_first_of(";\r", at) - at) + "\r\n";
    }

    std::string setUp(const std::string &uri) const
    {
        return ask("SETUP", uri + "/stream=0",
                   "Transport: RTP/AVP/TCP;unicast;interleaved=0-1\r\n");
    }

    /// Waits for a few kilobytes. Empty at the end.
    std::string receive() const
    {
        std::string block(4096, '\0');
        const gssize size =
            g_socket_receive(socket_.get(), block.data(), block.size(), nullptr, nullptr);
        return block.substr(0, std::max<gssize>(size, 0));
    }

    /// Reads all that has come.
    bool wasHungUpOn() const
    {
        std::array<char, 4096> block{};
        while (g_socket_condition_check(socket_.get(), G_IO_IN) != 0) {
            if (g_socket_receive(socket_.get(), block.data(), block.size(), nullptr, nullptr) <= 0)
                return true;
        }
        return false;
    }

private:
    server::ObjectPtr<GSocket> socket_;
};

class Clients : public Site {
protected:
    static ptrdiff_t openFilesOf(RunningServer &server)
    {
        using Files = std::filesystem::directory_iterator;
        return std::distance(Files(fmt::format("/proc/{}/fd", server.process().id())), Files());
    }
};

// All at once, since each takes five seconds.
TEST_F(Clients, ThatAreSlowOrIdleAreHungUpOnAndLeaveNothingBehind)
{
    const RtspCamera camera;
    const RtspCamera noise("videotestsrc is-live=true pattern=snow "
                           "! video/x-raw,format=I420,width=480,height=360,framerate=20/1 ! "
                           "jpegenc ! rtpjpegpay name=pay0");
    RunningServer server(configure(kFinder + steadyCamera("gate", camera) +
                                   steadyCamera("noise", noise) +
                                   "[server]\nrtsp-bitrate-kbps=100000\n"));
    server.awaitMoreResults("gate");
    server.awaitMoreResults("noise");
    const ptrdiff_t files = openFilesOf(server);
    const std::string gate = server.videoUri("gate");
    std::optional<Viewer> viewer(gate);
    viewer->awaitMoreFrames();

    const RawClient frozen(server.rtspPort());
    frozen.ask("PLAY", server.videoUri("noise"), frozen.setUp(server.videoUri("noise")));
    const char *halfATunnel =
        "GET /gate HTTP/1.0\r\nx-sessioncookie: a\r\nAccept: application/x-rtsp-tunnelled\r\n\r\n";
    std::list<RawClient> clients;
    for (const char *opening :
         {"", "GET /metr", "POST /metrics HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n1"})
        clients.emplace_back(server.httpPort(), opening);
    for (const char *opening :
         {"", "OPTIONS * RT", "OPTIONS * RTSP/1.0\r\nCSeq: 1\r\n\r\n",
          "SET_PARAMETER * RTSP/1.0\r\nCSeq: 1\r\nContent-Length: 9\r\n\r\n1", halfATunnel})
        clients.emplace_back(server.rtspPort(), opening);
    const RawClient &finished = clients.emplace_back(server.rtspPort());
    finished.ask("TEARDOWN", gate, finished.setUp(gate));
    const RawClient &httpDrip = clients.emplace_back(server.httpPort(), "GET / HTTP/1.1\r\nA: ");
    const RawClient &rtspDrip =
        clients.emplace_back(server.rtspPort(), "OPTIONS * RTSP/1.0\r\nA: ");

    const Seconds time = await("all to be hung up on", [&] {
        httpDrip.send("a");
        rtspDrip.send("a");
        return std::ranges::all_of(clients, &RawClient::wasHungUpOn);
    });
    EXPECT_THAT(time.count(), AllOf(Gt(3), Lt(30)));
    server.process().awaitMessage("the video is losing slow viewers, 1 so far");
    EXPECT_THAT(server.log(), HasSubstr("the video of camera 'noise' is losing frames"));

    viewer->awaitMoreFrames();
    viewer.reset();
    await("the files to be closed", [&] { return openFilesOf(server) <= files; });
}

TEST_F(Clients, KeepAClipForAsLongAsTheyTakeSomeOfIt)
{
    // More than the kernel holds for a connection.
    const std::string clip(12 << 20, '~');
    {
        server::Store store({.folder = folder.path() / "recordings"});
        store.media().finishClip(
            store.media().beginClip({"gate", server::calendarTime()}, "mp4", clip));
    }
    RunningServer server(configure("[server]\nrecordings=recordings\n"));
    const std::string request = "GET /api/media/1.mp4 HTTP/1.1\r\nHost: localhost\r\n\r\n";
    const RawClient slow(server.httpPort(), request);
    std::string received = slow.receive();
    const ptrdiff_t files = openFilesOf(server);

    std::list<RawClient> stalled;
    for (int i = 1; i < server::kMostHttpTurns; ++i)
        ASSERT_THAT(stalled.emplace_back(server.httpPort(), request).receive(), HasSubstr(" 200 "));
    std::filesystem::remove_all(folder.path() / "recordings" / "clips");
    const RawClient late(server.httpPort(), request);
    std::list<RawClient> idle;
    for (int i = 0; i < 2 * server::kMostHttpClients; ++i) {
        idle.emplace_back(server.httpPort());
        ASSERT_EQ(server.request("/healthz").status, 200);
    }
    EXPECT_THAT(late.receive(), HasSubstr(" 503 "));

    const Seconds time = await("the stalled to be hung up on", [&] {
        received += slow.receive();
        return openFilesOf(server) <= files;
    });
    EXPECT_THAT(time.count(), Lt(40));
    for (std::string block; !(block = slow.receive()).empty();)
        received += block;
    EXPECT_TRUE(received.ends_with("\r\n\r\n" + clip));
}

TEST_F(Clients, AndCamerasStayWithinTheLimitOnOpenFiles)
{
    const RtspCamera camera;
    const auto configureCameras = [&](int count) {
        std::string text = kFinder;
        for (int i = 0; i < count; ++i)
            text += steadyCamera(std::to_string(i), camera);
        return configure(text);
    };
    Process refused({"prlimit", "--nofile=1024", fromEnvironment("ONNXINFER_SERVER"),
                     "--http-port=0", "--rtsp-port=0", configureCameras(100)},
                    folder.path() / "refused");
    EXPECT_EQ(refused.wait(), 1);
    EXPECT_THAT(refused.errors(), mentions("100 cameras", "open files", "1024", "ulimit -n"));

    // As many as the manual promises.
    RunningServer server(configureCameras(4), {}, {"prlimit", "--nofile=200"});
    for (const char *name : {"0", "1", "2", "3"})
        server.awaitUp(name);
    Viewer viewer(server.videoUri("0"));
    viewer.awaitMoreFrames();
    std::list<RawClient> crowd;
    for (const int port : {server.httpPort(), server.rtspPort()}) {
        for (int i = 0; i < 200; ++i) {
            crowd.emplace_back(port);
            // A connection that finds the backlog full waits a second.
            if (i % 4 == 0) {
                ASSERT_EQ(server.request("/healthz").status, 200);
            }
        }
    }
    server.process().awaitMessage("the video is losing viewers, ");

    configureCameras(5);
    server.process().signal(SIGHUP);
    server.process().awaitMessage("the limit is 200");
    viewer.awaitMoreFrames();
    server.expectUntouched("3");
}

} // namespace
} // namespace onnxinfer::test
