#include "pipelines/server/mqtt/home_assistant.h"

#include "pipelines/server/mqtt/topics.h"
#include "pipelines/server/store/event_record.h"
#include "pipelines/server/support/glib.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace onnxinfer::server::mqtt {
namespace {

using Json = nlohmann::ordered_json;
using vision::RuleCounts;

/// Its event entity wants the type under another key, and makes attributes of the rest.
constexpr const char *kEventTemplate =
    "{{ dict(value_json, event_type=value_json['type']) | to_json }}";

/// The beginning of `name` for people to recognise, and a digest that tells it from any other.
std::string identifierOf(const std::string &name, const std::string &scope = "")
{
    constexpr size_t kLongestHint = 24;
    std::string hint = name.substr(0, kLongestHint);
    for (char &letter : hint)
        letter = g_ascii_isalnum(letter) ? g_ascii_tolower(letter) : '_';
    const std::string whole = scope + '\n' + name;
    const StringPtr digest(g_compute_checksum_for_string(G_CHECKSUM_SHA256, whole.c_str(), -1));
    return fmt::format("{}_{:.12}", hint, digest.get());
}

std::string stateTopicOf(const MqttConfig &config, const std::string &id, const std::string &key)
{
    return fmt::format("{}/entities/{}/{}", config.topic, id, key);
}

} // namespace

class HomeAssistantDevice::Builder {
public:
    Builder(HomeAssistantDevice &device, const MqttConfig &config, const std::string &camera)
        : device_(device), config_(config), camera_(camera), id_(idOf(config, camera))
    {
    }

    void addCamera()
    {
        addOccupancy("occupancy", "Occupancy", {});
        addNumber("objects", "Objects", "measurement", {});
        addEntity("image", "snapshot", "Snapshot",
                  {{"image_topic", device_.snapshotTopic_}, {"content_type", "image/jpeg"}});
        addEntity("event", "event", "Event",
                  {{"state_topic", topicOf(config_, kEventsBranch, camera_)},
                   {"event_types", vision::kEventTypeNames},
                   {"value_template", kEventTemplate}});
    }

    void addRule(const vision::Rule &rule, size_t index)
    {
        const std::string key = identifierOf(rule.name);
        const auto addCount = [&](const std::string &word, const char *stateClass, auto count) {
            addNumber(key + '_' + word, rule.name + ' ' + word, stateClass,
                      {.count = count, .rule = index});
        };
        if (rule.kind == vision::Rule::Kind::Line) {
            addCount("forward", "total_increasing", &RuleCounts::forward);
            addCount("backward", "total_increasing", &RuleCounts::backward);
        } else if (rule.kind == vision::Rule::Kind::Zone) {
            addOccupancy(key + "_occupancy", rule.name + " occupancy",
                         {.count = &RuleCounts::inside, .rule = index});
            addCount("inside", "measurement", &RuleCounts::inside);
            addCount("entered", "total_increasing", &RuleCounts::entered);
        }
    }

private:
    void addOccupancy(const std::string &key, const std::string &name, Sensor sensor)
    {
        sensor.topic = stateTopicOf(config_, id_, key);
        sensor.isBinary = true;
        addEntity("binary_sensor", key, name,
                  {{"state_topic", sensor.topic}, {"device_class", "occupancy"}});
        device_.sensors_.push_back(std::move(sensor));
    }

    void addNumber(const std::string &key, const std::string &name, const char *stateClass,
                   Sensor sensor)
    {
        sensor.topic = stateTopicOf(config_, id_, key);
        addEntity(
            "sensor", key, name,
            {{"state_topic", sensor.topic}, {"state_class", stateClass}, {"icon", "mdi:counter"}});
        device_.sensors_.push_back(std::move(sensor));
    }

    void addEntity(const char *component, const std::string &key, const std::string &name,
                   Json entity)
    {
        entity["name"] = name;
        entity["unique_id"] = id_ + '_' + key;
        entity["availability"] = {{{"topic", topicOf(config_, kServersBranch, config_.clientId)}},
                                  {{"topic", topicOf(config_, kStatusBranch, camera_)}}};
        entity["availability_mode"] = "all";
        entity["device"] = {{"identifiers", Json::array({id_})},
                            {"name", camera_},
                            {"manufacturer", "gst-onnxinfer"},
                            {"model", "Camera"}};
        entity["origin"] = {{"name", "onnxinfer-server"}, {"sw_version", ONNXINFER_VERSION}};
        device_.discovery_.emplace_back(
            fmt::format("{}/{}/{}/{}/config", config_.discoveryPrefix, component, id_, key),
            toText(entity));
    }

    HomeAssistantDevice &device_;
    const MqttConfig &config_;
    const std::string &camera_;
    const std::string id_;
};

std::string HomeAssistantDevice::idOf(const MqttConfig &config, const std::string &camera)
{
    return "onnxinfer_" + identifierOf(camera, config.topic);
}

std::string HomeAssistantDevice::snapshotTopicOf(const MqttConfig &config,
                                                 const std::string &camera)
{
    return stateTopicOf(config, idOf(config, camera), "snapshot");
}

HomeAssistantDevice::HomeAssistantDevice(const MqttConfig &config, const std::string &camera,
                                         const std::vector<RuleCounts> &rules)
    : snapshotTopic_(snapshotTopicOf(config, camera))
{
    Builder builder(*this, config, camera);
    builder.addCamera();
    for (const RuleCounts &counts : rules) {
        builder.addRule(*counts.rule, rules_.size());
        rules_.push_back(counts.rule);
    }
}

bool HomeAssistantDevice::isFor(const std::vector<RuleCounts> &rules) const
{
    return std::ranges::equal(rules_, rules, {}, {}, &RuleCounts::rule);
}

HomeAssistantDevice::Messages
HomeAssistantDevice::states(int64_t objects, const std::vector<RuleCounts> &rules) const
{
    Messages states;
    for (const Sensor &sensor : sensors_) {
        const int64_t value = sensor.count ? rules[sensor.rule].*sensor.count : objects;
        const char *occupancy = value > 0 ? "ON" : "OFF";
        states.emplace_back(sensor.topic, sensor.isBinary ? occupancy : std::to_string(value));
    }
    return states;
}

std::vector<std::string> HomeAssistantDevice::topics() const
{
    std::vector<std::string> topics{snapshotTopic_};
    for (const auto &[topic, payload] : discovery_)
        topics.push_back(topic);
    for (const Sensor &sensor : sensors_)
        topics.push_back(sensor.topic);
    return topics;
}

} // namespace onnxinfer::server::mqtt
