// The configuration as this copy of the server sees it, given its command line.
#pragma once

#include "pipelines/server/config/config.h"
#include "pipelines/server/config/shard.h"

namespace onnxinfer::server {

struct Invocation {
    /// Has only the cameras of this shard, and a store and an MQTT client id of its own.
    Config loadConfig() const;

    std::filesystem::path file;
    Shard shard;
    /// Unless empty, these replace the keys of [server], for copies that share a machine.
    std::string httpPort;
    std::string rtspPort;
    std::string results;
};

} // namespace onnxinfer::server
