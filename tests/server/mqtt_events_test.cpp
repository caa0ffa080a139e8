// That events get through brokers that fail, deny and are slow to reach.
#include "pipelines/server/mqtt/publisher.h"
#include "tests/server/mocks.h"
#include "tests/server/site.h"

#include <csignal>

namespace onnxinfer::test {
namespace {

using namespace ::testing;

class MqttEvents : public Site {
protected:
    static constexpr const char *kEvents = "onnxinfer/events/gate";
    static constexpr const char *kLines = "onnxinfer/cameras/gate";

    /// Without a server around it.
    struct Sender {
        explicit Sender(const Link &link, int qos = 1)
            : publisher({.host = "127.0.0.1",
                         .port = link.port(),
                         .clientId = std::to_string(qos),
                         .qos = qos},
                        board, feed)
        {
        }

        void pushEvents(int from, int until)
        {
            for (int track = from; track < until; ++track)
                feed.push({.kind = {"gate"}, .trackId = track});
        }

        void awaitEvents() const
        {
            await("the events", [&] { return feed.counts().pending == 0; });
        }

        server::Board board;
        server::Censor censor;
        server::EventFeed feed{nullptr, censor, 10'000};
        server::mqtt::Publisher publisher;
    };

    static Strings valuesOf(const Strings &messages, const char *key)
    {
        Strings values;
        for (const std::string &message : messages)
            values.push_back(nlohmann::json::parse(message).at(key).dump());
        return values;
    }
};

TEST_F(MqttEvents, ComeWithOnlyTheLinesThatAreAskedFor)
{
    const RtspCamera camera;
    for (const std::string results : {"events", "off"}) {
        const Broker broker;
        const Subscriber subscriber(broker);
        RunningServer server(configure(kFinder + steadyCamera("gate", camera) + broker.group() +
                                       fmt::format("qos=0\nresults={}\n", results)));
        subscriber.awaitMessages(kEvents, 1);
        server.awaitMoreResults("gate", 2);
        EXPECT_EQ(server.metric(R"(results_delivered_total{output="mqtt-events"})"), 1);
        server.stop();
        subscriber.awaitNewest("onnxinfer/servers/test", "offline");

        EXPECT_THAT(valuesOf(subscriber.messagesOn(kEvents), "type"),
                    ElementsAre(R"("appear")", R"("disappear")"));
        Strings lines = linesOf(server.process().output());
        std::erase_if(lines, [&](const std::string &line) {
            return results == "off" ||
                   nlohmann::json::parse(line).value("events", nlohmann::json()).empty();
        });
        EXPECT_EQ(lines.empty(), results == "off");
        EXPECT_EQ(subscriber.messagesOn(kLines), lines);
    }
}

TEST_F(MqttEvents, ThatWereNotConfirmedComeAgainInOrderAndAheadOfLines)
{
    Broker broker;
    Link link(broker);
    Sender sender(link);
    sender.pushEvents(0, 1);
    sender.awaitEvents();
    broker.freeze();
    const size_t before = link.bytes;
    sender.pushEvents(1, 201);
    await("some to be on their way", [&] { return link.bytes > before + 1000; });
    link.isOpen = false;
    broker.kill();
    for (int i = 0; i < 50; ++i)
        sender.publisher.queue().push({kEvents, R"({"track_id":-1})"});

    broker.start();
    const Subscriber subscriber(broker);
    link.isOpen = true;
    subscriber.awaitMessages(kEvents, 250);
    Strings expected;
    for (int track = 1; track <= 250; ++track)
        expected.push_back(std::to_string(track <= 200 ? track : -1));
    EXPECT_EQ(valuesOf(subscriber.messagesOn(kEvents), "track_id"), expected);
    sender.awaitEvents();
    EXPECT_THAT(sender.feed.counts(), FieldsAre(201, 0, 0));
}

TEST_F(MqttEvents, ThatAreStoredOutlastTheServerAndTheOthersAreToldAsLost)
{
    const RtspCamera camera;
    Broker broker;
    broker.kill();
    const std::string site = kFinder + steadyCamera("gate", camera) + broker.group();
    RunningServer storing(configure(site + "[server]\nrecordings=store\n"));
    RunningServer forgetful(folder.write("forgetful.conf", site));
    for (RunningServer *server : {&storing, &forgetful}) {
        await("the event",
              [&] { return server->metric(R"(results_pending{output="mqtt-events"})") == 1; });
        server->process().signal(SIGTERM);
    }
    storing.process().wait();
    forgetful.process().wait();
    EXPECT_THAT(storing.log(), AllOf(HasSubstr("2 stored events wait for mqtt-events"),
                                     Not(HasSubstr("events did not reach"))));
    EXPECT_THAT(forgetful.log(), HasSubstr("2 of 2 events did not reach mqtt-events"));

    broker.start();
    const Subscriber subscriber(broker);
    const RunningServer again(folder.path() / "site.conf");
    subscriber.awaitMessages(kEvents, 3);
    EXPECT_THAT(valuesOf(subscriber.messagesOn(kEvents), "id"), ElementsAre("1", "2", "3"));
}

TEST_F(MqttEvents, ThatAnAccessListDeniesCostNoResults)
{
    const RtspCamera camera;
    const std::string rules = folder.write("rules", "topic onnxinfer/cameras/#\n"
                                                    "topic onnxinfer/servers/#\n"
                                                    "topic read $SYS/#\n");
    const Broker broker("", nullptr, "127.0.0.1", "acl_file " + rules + '\n');
    for (const bool isOld : {false, true}) {
        const Link link(broker, {.refusesMqtt5 = isOld});
        const Subscriber subscriber(broker);
        RunningServer server(configure(kFinder + steadyCamera("gate", camera) + link.group()));
        await("the event", [&] { return server.metric("events_total") == 1; });
        server.stop();
        subscriber.awaitMessages(kLines, server.results("gate").size());
        EXPECT_EQ(link.connections, 1);
        EXPECT_THAT(linesOf(server.log()),
                    AllOf(Contains(HasSubstr("denies events")).Times(isOld ? 0 : 1),
                          Contains(HasSubstr("denies the cameras' status")).Times(isOld ? 0 : 1)));
    }
}

TEST_F(MqttEvents, AtWhichTheBrokerHangsUpAreLostAndLetOthersPass)
{
    const Broker broker;
    const Subscriber subscriber(broker);
    const Link link(broker, {.refusesMqtt5 = true, .forbidden = "/events/attic"});
    Sender sender(link);
    for (int i = 0; i < 3; ++i)
        sender.feed.push({.kind = {"attic"}});
    await("the fourth connection", [&] { return link.connections == 4; });
    sender.pushEvents(0, 2);
    sender.publisher.queue().push({kLines, "{}"});
    subscriber.awaitMessages(kLines, 1);
    await("the events", [&] { return sender.feed.counts().pending == 0; });
    EXPECT_EQ(link.connections, 4);
    EXPECT_THAT(sender.feed.counts(), FieldsAre(2, 3, 0));
}

TEST_F(MqttEvents, FollowALongMessageOverASlowLinkButOvertakeTheRest)
{
    const Broker broker;
    const Subscriber subscriber(broker);
    // The first line takes longer than a broker may otherwise be silent.
    const std::array<Link, 2> links{Link(broker, {.bytesPerSecond = 5000}),
                                    Link(broker, {.bytesPerSecond = 5000})};
    std::array<Sender, 2> senders{Sender(links[0], 0), Sender(links[1], 1)};
    for (Sender &sender : senders) {
        for (int i = 0; i < 10; ++i)
            sender.publisher.queue().push({kLines, std::string(35'000, 'x')});
    }
    await("the lines to set out", [&] { return links[0].bytes > 1000 && links[1].bytes > 1000; });
    for (Sender &sender : senders)
        sender.pushEvents(0, 1);
    subscriber.awaitMessages(kEvents, 2);
    EXPECT_THAT(subscriber.messagesOn(kLines), SizeIs(2));
    EXPECT_EQ(links[0].connections + links[1].connections, 2);
}

} // namespace
} // namespace onnxinfer::test
