// Where things are published. docs/mqtt.md has what each topic carries.
#pragma once

#include "pipelines/server/config/config.h"
#include "pipelines/server/support/names.h"

#include <fmt/core.h>

namespace onnxinfer::server::mqtt {

inline constexpr std::string_view kOnline = "online";
inline constexpr std::string_view kOffline = "offline";

inline constexpr std::string_view kResultsBranch = "cameras";
inline constexpr std::string_view kEventsBranch = "events";
inline constexpr std::string_view kStatusBranch = "status";
inline constexpr std::string_view kOwnersBranch = "owners";
inline constexpr std::string_view kServersBranch = "servers";

/// `name` is a camera's, or a server's client id.
inline std::string topicOf(const MqttConfig &config, std::string_view branch,
                           const std::string &name)
{
    return fmt::format("{}/{}/{}", config.topic, branch, asTopicLevel(name));
}

} // namespace onnxinfer::server::mqtt
