// A camera as a device of Home Assistant's MQTT discovery.
#pragma once

#include "pipelines/server/config/config.h"

namespace onnxinfer::server::mqtt {

/// Each entity has a topic with a plain value, so that no name is ever part of a template.
class HomeAssistantDevice {
public:
    /// Topics and their payloads.
    using Messages = std::vector<std::pair<std::string, std::string>>;

    /// Legal in a discovery topic for any name, and the same on every shard.
    static std::string idOf(const MqttConfig &config, const std::string &camera);
    static std::string snapshotTopicOf(const MqttConfig &config, const std::string &camera);

    HomeAssistantDevice(const MqttConfig &config, const std::string &camera,
                        const std::vector<vision::RuleCounts> &rules);

    bool isFor(const std::vector<vision::RuleCounts> &rules) const;
    const Messages &discovery() const { return discovery_; }
    /// isFor(rules) must hold.
    Messages states(int64_t objects, const std::vector<vision::RuleCounts> &rules) const;
    /// Those of the above, and the snapshot's. Each has the device's id as one of its levels.
    std::vector<std::string> topics() const;

private:
    class Builder;
    struct Sensor {
        std::string topic;
        bool isBinary = false;
        /// Null for the objects in view.
        int64_t vision::RuleCounts::*count = nullptr;
        size_t rule = 0;
    };

    std::vector<std::shared_ptr<const vision::Rule>> rules_;
    Messages discovery_;
    std::vector<Sensor> sensors_;
    std::string snapshotTopic_;
};

} // namespace onnxinfer::server::mqtt
