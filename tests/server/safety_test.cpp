// Safe defaults: loopback, passwords that stay secret, and names that stay text.
#include "pipelines/server/support/glib.h"
#include "pipelines/server/support/secrets.h"
#include "tests/server/site.h"

#include <arpa/inet.h>
#include <csignal>

namespace onnxinfer::test {
namespace {

using namespace ::testing;
using Safety = Site;

TEST_F(Safety, ItListensOnLoopback)
{
    const RunningServer server(configure(kFinder));
    const std::string sockets = contentsOf("/proc/net/tcp");
    for (const int port : {server.httpPort(), server.rtspPort()}) {
        EXPECT_THAT(sockets, HasSubstr(fmt::format(" {:08X}:{:04X} 00000000:0000 0A ",
                                                   htonl(INADDR_LOOPBACK), port)));
    }
}

TEST_F(Safety, PasswordsReachNoOutputEvenWithDebugging)
{
    const RtspCamera camera(160, {"admin", "C0rrect@horse"});
    const Broker broker("Br0kerword");
    const Subscriber subscriber(broker, {"-u", "site", "-P", "Br0kerword"});
    RunningServer server(
        configure(kFinder + broker.group() + "user=site\npassword=Br0kerword\n" +
                  cameraGroup("in-uri", camera.uri("admin:C0rrect%40horse@")) +
                  cameraGroup("in-key", camera.uri()) + "user=admin\npassword=C0rrect@horse\n" +
                  cameraGroup("wrong", camera.uri("admin:Wr0ngword@")) +
                  cameraGroup("in-path", camera.uri() + "-1?user=admin&password=Qu3ryword")),
        {}, {"GST_DEBUG=2,rtspsrc:6,GST_PROPERTIES:6"});
    subscriber.awaitMessages("onnxinfer/cameras/in-uri", 1);
    subscriber.awaitMessages("onnxinfer/cameras/in-key", 1);
    server.process().awaitMessage("camera 'wrong' is down: Unauthorized");
    server.process().awaitMessage("camera 'in-path' is down: ");
    std::string said = server.request("/metrics").body + server.request("/healthz").body;
    server.stop();
    said += server.log() + server.process().output();

    ASSERT_THAT(said, HasSubstr("gstrtspsrc.c"));
    const std::string login = "admin:C0rrect@horse";
    const server::StringPtr basic(
        g_base64_encode(reinterpret_cast<const guchar *>(login.data()), login.size()));
    for (const char *secret : std::array<const char *, 5>{"C0rrect", "Wr0ngword", "Qu3ryword",
                                                          "Br0kerword", basic.get()})
        EXPECT_EQ(said.find(secret), std::string::npos) << secret;
}

TEST_F(Safety, NothingOfAPathOrAQueryIsLoggedWhateverItIsCalled)
{
    const RtspCamera camera;
    RunningServer server(configure(kFinder +
                                   cameraGroup("named", camera.uri() + "?loginpas=Zq1named&x=Zq2") +
                                   cameraGroup("bare", camera.uri() + "?Zq3") +
                                   cameraGroup("quoted", camera.uri() + "?a=b'Zq4\"Zq5") +
                                   cameraGroup("path", camera.uri() + "-Zq6/video") +
                                   cameraGroup("token", camera.uri("Zq7token@")) +
                                   cameraGroup("escaped", camera.uri("admin:Zq8%22%C3%A9@"))),
                         {}, {"GST_DEBUG=3,rtsp*:6,GST_PROPERTIES:6,GST_EVENT:4"});
    for (const char *name : {"named", "bare", "quoted", "token", "escaped"})
        server.awaitUp(name);
    server.process().awaitMessage("camera 'path' is down: ");
    server.stop();
    EXPECT_THAT(linesOf(server.log()), Contains(mentions("gstrtspsrc.c", "rtsp://127.0.0.1")));
    for (const std::string &line : linesOf(server.log()))
        EXPECT_THAT(line, Not(ContainsRegex("Zq[1-8]")));
}

TEST_F(Safety, ShortSecretsGarbleNothingElse)
{
    server::rememberSecretsIn("camera/video?videokeyframeinterval=1");
    server::rememberSecret("40");
    EXPECT_EQ(server::redact("127.0.0.1 says 401 to '40'"), "127.0.0.1 says 401 to '***'");
}

TEST_F(Safety, AWrongPasswordIsNotTriedUntilTheCameraLocksIt)
{
    const RtspCamera camera(160, {"admin", "C0rrect"});
    RunningServer server(configure(kFinder + cameraGroup("gate", camera.uri("admin:Wr0ng@"))));
    server.process().awaitMessage("tried only every 10 minutes");
    EXPECT_EQ(server.metric("camera_reconnects_total", "gate"), 2);
    server.process().signal(SIGHUP);
    server.process().awaitMessage("1 changed");
}

TEST_F(Safety, ABrokerThatRefusesTheLoginIsReported)
{
    const Broker broker("Br0kerword");
    RunningServer server(configure(kFinder + broker.group() + "user=site\npassword=Gu3ssword\n"));
    server.process().awaitMessage("Not authorized");
    EXPECT_EQ(server.metric("mqtt_up"), 0);
    EXPECT_THAT(server.log(), Not(HasSubstr("Gu3ssword")));
}

TEST_F(Safety, ANameStaysTextEverywhere)
{
    const std::string name = R"(../a "b" ! +/#{}\ 100% é)";
    const RtspCamera camera;
    const Broker broker;
    const Subscriber subscriber(broker);
    const RunningServer server(configure(kFinder + broker.group() + steadyCamera(name, camera)));

    server.awaitMoreResults(name, 1);
    server.awaitUp(R"(../a \"b\" ! +/#{}\\ 100% é)");
    subscriber.awaitMessages(R"(onnxinfer/cameras/..%2Fa "b" ! %2B%2F%23{}\ 100%25 é)", 1);
    Viewer(server.videoUri("..%2fa%20%22b%22%20!%20+%2F%23%7B%7D%5C%20100%25%20%C3%A9"))
        .awaitMoreFrames();
    Viewer stranger(server.videoUri("a"), 1);
    EXPECT_NE(stranger->wait(), 0);
    EXPECT_THAT(stranger->errors(), HasSubstr("404"));
}

} // namespace
} // namespace onnxinfer::test
