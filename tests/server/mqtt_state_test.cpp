// What the broker retains about each camera, for anyone and for Home Assistant.
#include "pipelines/server/config/shard.h"
#include "pipelines/server/mqtt/headcounts.h"
#include "pipelines/server/mqtt/home_assistant.h"
#include "pipelines/server/mqtt/ownership.h"
#include "tests/server/mocks.h"
#include "tests/server/site.h"

#include <csignal>

namespace onnxinfer::test {
namespace {

using namespace ::testing;
using namespace std::chrono_literals;

class MqttState : public Site {
protected:
    using Json = nlohmann::json;

    /// What Home Assistant asks of a discovery message, and takes for a template.
    static void expectDiscoverable(const std::string &topic, const Json &entity)
    {
        SCOPED_TRACE(topic);
        ASSERT_THAT(topic, MatchesRegex("homeassistant/(binary_sensor|sensor|image|event)/"
                                        "[a-zA-Z0-9_-]+/[a-zA-Z0-9_-]+/config"));
        const bool isImage = topic.starts_with("homeassistant/image/");
        EXPECT_THAT(entity.at(isImage ? "image_topic" : "state_topic").get<std::string>(),
                    MatchesRegex("[^+#]+"));
        EXPECT_TRUE(entity.at("device").at("identifiers").at(0).is_string());
        EXPECT_TRUE(entity.at("origin").at("name").is_string());
        EXPECT_EQ(entity.at("availability_mode"), "all");
        EXPECT_EQ(entity.contains("event_types"), topic.starts_with("homeassistant/event/"));
        for (const auto &[key, value] : entity.items()) {
            if (key.ends_with("_template")) {
                EXPECT_EQ(value, "{{ dict(value_json, event_type=value_json['type']) | to_json }}");
            }
        }
    }

    /// By "DEVICE: NAME".
    static std::map<std::string, Json> entitiesAt(const Subscriber &subscriber)
    {
        std::map<std::string, Json> entities;
        for (const auto &[topic, payload] : subscriber.newest()) {
            if (!topic.starts_with("homeassistant/"))
                continue;
            const Json entity = Json::parse(payload);
            expectDiscoverable(topic, entity);
            entities[fmt::format("{}: {}", entity.at("device").at("name").get<std::string>(),
                                 entity.at("name").get<std::string>())] = entity;
        }
        return entities;
    }

    static std::string awaitTopicOf(const Subscriber &subscriber, const std::string &name,
                                    const char *key = "state_topic")
    {
        await(name, [&] { return entitiesAt(subscriber).contains(name); });
        return entitiesAt(subscriber).at(name).at(key);
    }

    void awaitNoneRetainedWith(const std::string &word) const
    {
        await("the end of " + word, [&] {
            return Matches(Each(Key(Not(HasSubstr(word)))))(Subscriber(broker).newest());
        });
    }

    void reload(RunningServer &server, const std::string &text) const
    {
        configure(text);
        server.process().signal(SIGHUP);
    }

    static std::string zoneOf(const std::string &camera, const std::string &name)
    {
        return fmt::format("[zone {}]\ncamera={}\npoints=0,0;1,0;1,1;0,1\n", name, camera);
    }

    RtspCamera camera;
    Broker broker;
    const std::string discovery = broker.group() + "results=off\nhome-assistant=true\n";
};

TEST_F(MqttState, FollowsTheCamerasThroughFailuresAReloadAndTheStop)
{
    RtspCamera victim;
    const std::string site = kFinder + broker.group() + steadyCamera("gate", camera);
    RunningServer server(configure(site + steadyCamera("victim", victim)));
    Subscriber(broker).awaitNewest("onnxinfer/status/victim", "online");
    victim.kill();
    Subscriber(broker).awaitNewest("onnxinfer/status/victim", "offline");

    broker.kill();
    broker.start();
    const Subscriber subscriber(broker);
    subscriber.awaitNewest("onnxinfer/status/victim", "offline");
    subscriber.awaitNewest("onnxinfer/status/gate", "online");
    reload(server, site);
    awaitNoneRetainedWith("victim");
    server.stop();
    subscriber.awaitNewest("onnxinfer/servers/test", "offline");
    EXPECT_EQ(subscriber.newest().at("onnxinfer/status/gate"), "offline");
    EXPECT_THAT(subscriber.newest(), Each(Key(StartsWith("onnxinfer/"))));
}

TEST_F(MqttState, ShowsHomeAssistantWhoIsThereAndOnlyWhatChanges)
{
    const Subscriber subscriber(broker);
    const Link link(broker);
    const std::string mqtt = link.group() + "results=events\nhome-assistant=true\n";
    const std::string site = mqtt + steadyCamera("gate", camera) + zoneOf("gate", "yard") +
                             "[line door]\ncamera=gate\npoints=0,0.1;1,0.1\n" + kFinder;
    RunningServer server(configure(site));
    const auto topicOf = [&](const char *name) {
        return awaitTopicOf(subscriber, std::string("gate: ") + name);
    };
    const std::string snapshot = awaitTopicOf(subscriber, "gate: Snapshot", "image_topic");
    subscriber.awaitMessages(snapshot, 1);
    EXPECT_THAT(subscriber.messagesOn(snapshot)[0], StartsWith("\xff\xd8"));
    subscriber.awaitNewest(topicOf("Occupancy"), "ON");
    subscriber.awaitNewest(topicOf("yard entered"), "1");

    const std::map<std::string, Json> entities = entitiesAt(subscriber);
    EXPECT_THAT(entities, SizeIs(9));
    EXPECT_EQ(entities.at("gate: door forward").at("state_class"), "total_increasing");
    EXPECT_EQ(entities.at("gate: yard inside").at("state_class"), "measurement");
    EXPECT_EQ(entities.at("gate: yard occupancy").at("device_class"), "occupancy");
    EXPECT_EQ(entities.at("gate: Event").at("availability"), Json::parse(R"([
        {"topic": "onnxinfer/servers/test"}, {"topic": "onnxinfer/status/gate"}])"));
    EXPECT_EQ(topicOf("Event"), "onnxinfer/events/gate");

    reload(server, site + "[mask all]\ncamera=gate\npoints=0,0;1,0;1,1;0,1\n");
    subscriber.awaitNewest(topicOf("Occupancy"), "OFF");
    subscriber.awaitNewest(topicOf("yard occupancy"), "OFF");
    // The broker has it from the start, and then only its changes.
    for (const char *name : {"Objects", "yard inside"})
        EXPECT_THAT(subscriber.messagesOn(topicOf(name)),
                    AnyOf(ElementsAre("0", "1", "0"), ElementsAre("1", "0")));
    EXPECT_THAT(subscriber.messagesOn(topicOf("door backward")), ElementsAre("0"));
    await("half a second of silence", [&] {
        const size_t before = link.bytes;
        server.awaitMoreResults("gate", 5);
        return link.bytes == before;
    });

    reload(server, kFinder + "threshold=0.95\n" + steadyCamera("gate", camera) +
                       "redact-labels=thing\n" + mqtt);
    subscriber.awaitNewest(snapshot, "");
    awaitNoneRetainedWith("yard");
    EXPECT_THAT(entitiesAt(Subscriber(broker)), SizeIs(4));
    server.awaitUp("gate");
}

TEST_F(MqttState, OfWhatWentWhileTheServerWasDownIsCleared)
{
    const Subscriber subscriber(broker);
    const std::string gate = kFinder + steadyCamera("gate", camera);
    {
        const RunningServer server(
            configure(gate + discovery + steadyCamera("shed", camera) + zoneOf("gate", "yard")));
        subscriber.awaitMessages(awaitTopicOf(subscriber, "shed: Snapshot", "image_topic"), 1);
    }
    {
        const RunningServer server(configure(gate + discovery));
        awaitNoneRetainedWith("shed");
        awaitNoneRetainedWith("yard");
        EXPECT_THAT(entitiesAt(Subscriber(broker)), SizeIs(4));
        EXPECT_THAT(subscriber.messagesOn(awaitTopicOf(subscriber, "gate: Objects")),
                    Not(Contains("")));
        server.awaitUp("gate");
    }
    const RunningServer server(configure(gate + broker.group()));
    awaitNoneRetainedWith("onnxinfer_gate");
    server.awaitUp("gate");
    EXPECT_THAT(subscriber.messagesOn("onnxinfer/status/gate"), Not(Contains("")));
}

TEST_F(MqttState, OfACameraThatMovesIsLeftToItsNewShard)
{
    std::string name = "a";
    while (!server::Shard{0, 2}.owns(name) || !server::Shard{2, 3}.owns(name))
        name += 'a';
    const std::string status = "onnxinfer/status/" + name;
    const auto site = configure(kFinder + discovery + steadyCamera(name, camera));
    const Subscriber subscriber(broker);
    const auto awaitOwner = [&](const std::string &id) {
        await(id, [&] {
            return Matches(Contains(Pair("onnxinfer/owners/" + name, HasSubstr(id))))(
                subscriber.newest());
        });
    };
    RunningServer old(site, {"--shard", "0/2"});
    awaitOwner("test-0");
    {
        // The old one takes it back if the new one does not stay.
        const RunningServer brief(site, {"--shard", "2/3"});
        awaitOwner("test-2");
        brief.awaitUp(name);
    }
    awaitOwner("test-0");
    subscriber.awaitNewest(status, "online");

    RunningServer successor(site, {"--shard", "2/3"});
    awaitOwner("test-2");
    successor.awaitMoreResults(name);
    subscriber.awaitNewest(status, "online");
    const Strings before = subscriber.messagesOn(status);
    old.stop();
    RunningServer restarted(site, {"--shard", "0/3"});
    restarted.process().awaitMessage(" is up");
    successor.awaitMoreResults(name);
    restarted.stop();
    EXPECT_EQ(subscriber.messagesOn(status), before);
    const std::map<std::string, Json> entities = entitiesAt(Subscriber(broker));
    EXPECT_THAT(entities, SizeIs(4));
    for (const auto &[title, entity] : entities)
        EXPECT_EQ(entity.at("availability").at(0).at("topic"), "onnxinfer/servers/test-2");
}

TEST_F(MqttState, IsNotClearedByAShardWhoseSuccessorHasNotStarted)
{
    std::string name = "a";
    while (!server::Shard{0, 2}.owns(name) || server::Shard{0, 3}.owns(name))
        name += 'a';
    const std::string site = kFinder + discovery + steadyCamera(name, camera);
    const Subscriber subscriber(broker);
    std::string leaver = "b";
    while (!server::Shard{0, 3}.owns(leaver))
        leaver += 'b';
    {
        const RunningServer old(configure(site + steadyCamera(leaver, camera)), {"--shard", "0/2"});
        for (const std::string &each : {name, leaver}) {
            awaitTopicOf(subscriber, each + ": Event");
            old.awaitUp(each);
        }
    }
    const RunningServer restarted(configure(site), {"--shard", "0/3"});
    awaitNoneRetainedWith("owners/" + leaver);
    EXPECT_THAT(entitiesAt(Subscriber(broker)), AllOf(SizeIs(4), Each(Key(StartsWith(name)))));
}

TEST_F(MqttState, HasLegalAndDistinctIdsForAnyNames)
{
    const Strings names{"<script>",
                        "a b",
                        "a/b",
                        "a_b",
                        "A_B",
                        "门",
                        "窗",
                        "+#",
                        "{{ 1 }}",
                        std::string(199, 'x') + 'a',
                        std::string(199, 'x') + 'b'};
    std::vector<vision::RuleCounts> rules;
    for (const std::string &name : names) {
        rules.push_back(
            {std::make_shared<vision::Rule>(vision::Rule{vision::Rule::Kind::Zone, name})});
    }
    Strings ids;
    for (const char *site : {"north", "south"}) {
        for (const std::string &name : names) {
            const server::mqtt::HomeAssistantDevice device({.topic = site}, name, rules);
            std::ranges::copy(device.topics(), std::back_inserter(ids));
            for (const auto &[topic, payload] : device.discovery()) {
                const Json entity = Json::parse(payload);
                expectDiscoverable(topic, entity);
                EXPECT_EQ(entity.at("device").at("name"), name);
                ids.push_back(entity.at("unique_id"));
            }
        }
    }
    EXPECT_THAT(std::set(ids.begin(), ids.end()), SizeIs(ids.size()));
    // Another id would cost every user their history. The digest is sha256sum's.
    EXPECT_EQ(server::mqtt::HomeAssistantDevice::idOf({}, "Front door"),
              "onnxinfer_front_door_25e555c1fe56");
}

TEST(Ownerships, NeverNameATopicThatIsNotTheirCameras)
{
    using server::mqtt::Ownership;
    const std::string own = server::mqtt::HomeAssistantDevice::snapshotTopicOf({}, "gate");
    const Ownership forged{
        "gate", "test", {own, own + "/#", "alarm/armed", "onnxinfer/status/shed"}};
    EXPECT_THAT(Ownership::parse({}, forged.text()),
                Optional(Field(&Ownership::topics, ElementsAre(own))));
    for (const char *text : {"", "offline", "[]", R"({"camera":1,"server":"a","topics":[]})"})
        EXPECT_FALSE(Ownership::parse({}, text)) << text;
}

TEST(Headcounts, RiseAtOnceAndOutlastAMiss)
{
    server::mqtt::Headcounts counts;
    server::Clock::time_point now;
    std::vector<int64_t> shown;
    for (const size_t seen : {0, 2, 0, 2, 1, 1, 0, 1, 0, 0, 0}) {
        vision::Results results{.inferred = true, .objects = std::vector<vision::Object>(seen)};
        results.objects.push_back({.tentative = true});
        results.objects.push_back({.parentId = 0});
        counts.observe({"gate", "run", {}, results}, now += 1s);
        counts.observe({"gate", "run", {}, {}}, now + 1h);
        shown.push_back(counts.of("gate"));
    }
    EXPECT_THAT(shown, ElementsAre(0, 2, 2, 2, 2, 2, 1, 1, 1, 1, 0));
}

} // namespace
} // namespace onnxinfer::test
