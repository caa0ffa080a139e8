// The running server: its parts, reloading and stopping.
#pragma once

#include "pipelines/server/config/invocation.h"
#include "pipelines/server/fleet.h"
#include "pipelines/server/web/http/http_server.h"
#include "pipelines/server/web/routes.h"

#include <future>

namespace onnxinfer::server {

/// For the main thread, which waits for no camera, model or reader.
class Server {
public:
    /// Throws if a port, the results file or the store is not to be had.
    Server(Invocation invocation, Config config);

    /// Returns once stop() has taken effect.
    void run();
    /// Reads and tries the configuration in the background, and applies it if it is good.
    void reload();
    void stop();

private:
    Fleet::Changes apply(const Config &config);
    void tend();
    void beginReload();
    void finishReload();
    Status status();

    const Invocation invocation_;
    /// As at the start, since only the cameras can change.
    const Config config_;
    Board board_;
    Journal journal_;
    std::unique_ptr<VideoServer> video_;
    Routes routes_;
    std::unique_ptr<HttpServer> http_;
    ResultOutputs results_;
    Fleet fleet_;

    std::optional<Clock::time_point> stopDeadline_;
    bool isReloadWanted_ = false;
    uint64_t reloads_ = 0;
    uint64_t refusedReloads_ = 0;
    std::stop_source reloadStop_;
    std::future<Config> reloading_;
};

} // namespace onnxinfer::server
