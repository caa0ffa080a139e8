#include "pipelines/server/mqtt/deed.h"

#include "pipelines/server/mqtt/home_assistant.h"
#include "pipelines/server/mqtt/topics.h"
#include "pipelines/server/store/event_record.h"

#include <mosquitto.h>
#include <nlohmann/json.hpp>

namespace onnxinfer::server::mqtt {

std::optional<Deed> Deed::parse(const MqttConfig &config, std::string_view text)
{
    Deed deed;
    try {
        const nlohmann::json json = nlohmann::json::parse(text);
        json.at("camera").get_to(deed.camera);
        json.at("server").get_to(deed.server);
        json.at("topics").get_to(deed.topics);
    } catch (const nlohmann::json::exception &) {
        return std::nullopt;
    }
    const std::string status = topicOf(config, kStatusBranch, deed.camera);
    const std::string level = '/' + HomeAssistantDevice::idOf(config, deed.camera) + '/';
    std::erase_if(deed.topics, [&](const std::string &topic) {
        return (topic != status && topic.find(level) == std::string::npos) ||
               mosquitto_pub_topic_check2(topic.c_str(), topic.size()) != MOSQ_ERR_SUCCESS ||
               mosquitto_validate_utf8(topic.c_str(), int(topic.size())) != MOSQ_ERR_SUCCESS;
    });
    return deed;
}

std::string Deed::text() const
{
    return toText({{"camera", camera}, {"server", server}, {"topics", topics}});
}

} // namespace onnxinfer::server::mqtt
