// Finding the broker, and hearing what it makes of the results.
#include "pipelines/server/output/mqtt_publisher.h"
#include "pipelines/server/support/line_writer.h"
#include "tests/server/site.h"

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

    server::MqttPublisher publisher(
        {.host = "127.0.0.1", .port = broker.port(), .clientId = "test"});
    publisher.publish("gate", "{}");
    await("the result", [&] { return publisher.queue().counts().pending == 0; });
    EXPECT_THAT(publisher.queue().counts(), FieldsAre(1, 0, 0));
}

} // namespace
} // namespace onnxinfer::test
