// Which server speaks for a camera, and what it has left at the broker.
#pragma once

#include "pipelines/server/config/config.h"

#include <set>

namespace onnxinfer::server::mqtt {

/// It is retained, so it tells a server that starts what to clear away, and one that has lost a
/// camera to another what to leave alone.
struct Ownership {
    /// Nothing if it is not one. Topics that cannot be the camera's are left out, so that an
    /// ownership never has anything else cleared.
    static std::optional<Ownership> parse(const MqttConfig &config, std::string_view text);

    std::string text() const;

    std::string camera;
    /// A client id.
    std::string server;
    /// All that may be retained, but the ownership's own.
    std::set<std::string> topics;
};

} // namespace onnxinfer::server::mqtt
