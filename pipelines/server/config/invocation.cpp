#include "pipelines/server/config/invocation.h"

#include "pipelines/server/open_files.h"
#include "pipelines/server/support/glib.h"

namespace onnxinfer::server {
namespace {

/// A broker throws out a client when another has its id. This one also stays the same after a
/// restart, so that the retained status is replaced.
std::string defaultClientId(const std::filesystem::path &file)
{
    const StringPtr digest(g_compute_checksum_for_string(
        G_CHECKSUM_SHA256, std::filesystem::absolute(file).lexically_normal().c_str(), -1));
    return fmt::format("{}-{:.6}", g_get_host_name(), digest.get());
}

} // namespace

Config Invocation::loadConfig() const
{
    Config config = Config::load(file);
    std::erase_if(config.cameras,
                  [&](const CameraConfig &camera) { return !shard.owns(camera.name); });
    config.roomForViewers = roomForViewers(config);
    if (!httpPort.empty())
        config.server.http.port = parsePort(httpPort);
    if (!rtspPort.empty())
        config.server.video.endpoint.port = parsePort(rtspPort);
    if (!results.empty())
        config.server.results = results;
    // The first keeps what a single server has stored.
    if (config.server.recording && shard.index > 0)
        config.server.recording->folder /= fmt::format("shard-{}", shard.index);
    if (config.mqtt) {
        config.mqtt->shard = shard;
        std::string &id = config.mqtt->clientId;
        if (id.empty())
            id = defaultClientId(file);
        if (shard.count > 1)
            id += fmt::format("-{}", shard.index);
    }
    return config;
}

} // namespace onnxinfer::server
