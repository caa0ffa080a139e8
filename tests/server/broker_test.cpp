// Finding the broker, and hearing what it makes of the results.
#include "pipelines/server/mqtt/publisher.h"
#include "pipelines/server/support/glib.h"
#include "pipelines/server/support/line_writer.h"
#include "tests/server/site.h"

#include <gio/gio.h>

#include <sys/resource.h>
#include <sys/select.h>
#include <unistd.h>

namespace onnxinfer::test {
namespace {

using namespace ::testing;
using Brokers = Site;

TEST_F(Brokers, AreFoundAtWhicheverAddressOfTheirNameTheyListen)
{
    if (contentsOf("/proc/net/if_inet6").find(" lo\n") == std::string::npos)
        GTEST_SKIP() << "loopback has no IPv6 here";
    const Identity identity;
    const std::vector<std::pair<const char *, const Identity *>> places{
        {"127.0.0.1", nullptr}, {"::1", nullptr}, {"127.0.0.1", &identity}};
    for (const auto &[address, tls] : places) {
        const Broker broker("", tls, address);
        RunningServer server(configure(kFinder + broker.group("localhost") +
                                       (tls ? "ca-file=" + tls->certificate() : "")));
        server.process().awaitMessage("broker localhost:");
        EXPECT_THAT(server.log(), HasSubstr(fmt::format("localhost:{} is up", broker.port())))
            << address;
    }
}

TEST_F(Brokers, AreReachedWhenTheCamerasHaveTakenTheLowDescriptors)
{
    rlimit files{};
    ASSERT_EQ(getrlimit(RLIMIT_NOFILE, &files), 0);
    if (files.rlim_max < rlim_t{2} * FD_SETSIZE)
        GTEST_SKIP() << "too few files may be open here";
    files.rlim_cur = std::max(files.rlim_cur, rlim_t{2} * FD_SETSIZE);
    ASSERT_EQ(setrlimit(RLIMIT_NOFILE, &files), 0);
    const Broker broker;
    std::vector<std::shared_ptr<server::Descriptor>> taken(FD_SETSIZE);
    std::ranges::generate(taken, [] { return server::Descriptor::copyOf(STDERR_FILENO); });

    const server::Board board;
    const server::Censor censor;
    server::EventFeed events(nullptr, censor, 1);
    server::mqtt::Publisher publisher(
        {.host = "127.0.0.1", .port = broker.port(), .clientId = "test"}, board, events);
    publisher.send({"gate", "run", {}, {}});
    await("the result", [&] { return publisher.queue().counts().pending == 0; });
    EXPECT_THAT(publisher.queue().counts(), FieldsAre(1, 0, 0));
}

TEST_F(Brokers, ThatDenyAResultHaveNotBeenDeliveredIt)
{
    const RtspCamera camera;
    const std::string rules = folder.write("rules", "topic write onnxinfer/servers/#\n");
    for (const auto &[settings, reason] : {std::pair{"acl_file " + rules + '\n', "Not authorized"},
                                           {"max_packet_size 100\n", "Packet too large"}}) {
        const Broker broker("", nullptr, "127.0.0.1", settings);
        RunningServer server(configure(kFinder + steadyCamera("gate", camera) + broker.group()));
        const auto count = [&](const char *outcome) {
            return server.metric(fmt::format(R"(results_{}_total{{output="mqtt"}})", outcome));
        };
        await("results", [&] { return count("delivered") + count("dropped") >= 3; });
        EXPECT_EQ(count("delivered"), 0);
        EXPECT_THAT(server.log(), AllOf(HasSubstr("denies results: " + std::string(reason)),
                                        Not(HasSubstr(" is down: "))));
    }
}

TEST_F(Brokers, ThatSpeakOnlyMqtt311StillServe)
{
    const server::ObjectPtr<GSocketListener> listener(g_socket_listener_new());
    const ReservedPort port;
    const server::ObjectPtr<GSocketAddress> address(
        g_inet_socket_address_new_from_string("127.0.0.1", port.number()));
    ASSERT_TRUE(g_socket_listener_add_address(listener.get(), address.get(), G_SOCKET_TYPE_STREAM,
                                              G_SOCKET_PROTOCOL_TCP, nullptr, nullptr, nullptr));
    RunningServer server(configure(
        kFinder + fmt::format("[mqtt]\nhost=127.0.0.1\nport={}\nclient-id=test\n", port.number())));

    // CONNECT has the version in its ninth byte, and CONNACK's 1 refuses it.
    server::ObjectPtr<GSocket> client;
    for (std::array<char, 128> request{}; request[8] != 4;) {
        client.reset(g_socket_listener_accept_socket(listener.get(), nullptr, nullptr, nullptr));
        ASSERT_GT(g_socket_receive(client.get(), request.data(), request.size(), nullptr, nullptr),
                  8);
        const std::array<char, 4> answer{0x20, 2, 0, char(request[8] != 4)};
        g_socket_send(client.get(), answer.data(), answer.size(), nullptr, nullptr);
    }
    server.process().awaitMessage(" is up");
    EXPECT_THAT(server.log(),
                AllOf(HasSubstr("speaks only MQTT 3.1.1"), Not(HasSubstr(" is down: "))));
}

} // namespace
} // namespace onnxinfer::test
