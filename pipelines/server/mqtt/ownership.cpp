#include "pipelines/server/mqtt/ownership.h"

#include "pipelines/server/mqtt/home_assistant.h"
#include "pipelines/server/mqtt/topics.h"
#include "pipelines/server/store/event_record.h"

#include <mosquitto.h>
#include <nlohmann/json.hpp>

namespace onnxinfer::server::mqtt {

std::optional<Ownership> Ownership::parse(const MqttConfig &config, std::string_view text)
{
    Ownership ownership;
    try {
        const nlohmann::json json = nlohmann::json::parse(text);
        json.at("camera").get_to(ownership.camera);
        json.at("server").get_to(ownership.server);
        json.at("topics").get_to(ownership.topics);
    } catch (const nlohmann::json::exception &) {
        return std::nullopt;
    }
    const std::string status = topicOf(config, kStatusBranch, ownership.camera);
    const std::string level = '/' + HomeAssistantDevice::idOf(config, ownership.camera) + '/';
    std::erase_if(ownership.topics, [&](const std::string &topic) {
        return (topic != status && topic.find(level) == std::string::npos) ||
               mosquitto_pub_topic_check2(topic.c_str(), topic.size()) != MOSQ_ERR_SUCCESS ||
               mosquitto_validate_utf8(topic.c_str(), int(topic.size())) != MOSQ_ERR_SUCCESS;
    });
    return ownership;
}

std::string Ownership::text() const
{
    return toText({{"camera", camera}, {"server", server}, {"topics", topics}});
}

} // namespace onnxinfer::server::mqtt
