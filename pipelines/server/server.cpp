#include "pipelines/server/server.h"

#include "engine/base/heap.h"
#include "pipelines/server/camera/trial.h"
#include "pipelines/server/support/encoder.h"
#include "pipelines/server/support/names.h"

#include <cstdlib>
#include <utility>

namespace onnxinfer::server {
namespace {

constexpr unsigned kTendingMs = 100;
constexpr unsigned kTrimmingSeconds = 5;
constexpr std::chrono::seconds kCameraPatience(5);
constexpr std::chrono::seconds kOutputPatience(2);
constexpr std::chrono::seconds kLongestStop(9);

std::unique_ptr<VideoServer> startVideo(const VideoConfig &config)
{
    if (!config.endpoint.port)
        return nullptr;
    if (!ObjectPtr<GstElementFactory>(gst_element_factory_find("tensoroverlay"))) {
        say("no video is served, since the plugin was built without tensoroverlay");
        return nullptr;
    }
    const auto line = encodingLine(config.bitrateKbps);
    if (!line) {
        say("no video is served, since {}", kLackOfEncoder);
        return nullptr;
    }
    auto server = std::make_unique<VideoServer>(config, *line);
    const std::string &address = config.endpoint.address;
    say("video is at rtsp://{}/CAMERA", asAuthority(address, server->port()));
    if (config.login.password.empty() && !address.starts_with("127.") && address != "::1")
        say("anyone who can reach that address can watch; set rtsp-password");
    return server;
}

std::unique_ptr<HttpServer> startHttp(const Endpoint &endpoint, Routes &routes)
{
    if (!endpoint.port)
        return nullptr;
    auto server = std::make_unique<HttpServer>(
        endpoint, [&routes](const Request &request) { return routes.answer(request); });
    const std::string authority = asAuthority(endpoint.address, server->port());
    say("metrics are at http://{}/metrics", authority);
    if (routes.servesPage())
        say("the page is at http://{}/", authority);
    else
        logLine(kWhyPageIsClosed);
    return server;
}

/// A driver, a name server or a disk may never answer, and its thread cannot be joined.
void exitAfter(std::chrono::seconds limit)
{
    std::thread([limit] {
        constexpr std::chrono::milliseconds kTimeToLog(200);
        std::this_thread::sleep_for(limit);
        logLine("something does not stop, so exiting without it");
        std::this_thread::sleep_for(kTimeToLog);
        std::_Exit(EXIT_FAILURE);
    }).detach();
}

} // namespace

Server::Server(Invocation invocation, Config config)
    : invocation_(std::move(invocation)), config_(std::move(config)), journal_(config_),
      video_(startVideo(config_.server.video)),
      routes_(config_.server, board_, journal_.archive(), [this] { return status(); }),
      http_(startHttp(config_.server.http, routes_)), results_(config_, board_, journal_),
      fleet_(board_, journal_, results_, video_.get(), config_.server.video.bitrateKbps)
{
}

void Server::run()
{
    say("cameras to serve: {}", config_.cameras.size());
    apply(config_);
    const Watch tending(g_timeout_source_new(kTendingMs), [this] { tend(); });
    const Watch trimming(g_timeout_source_new_seconds(kTrimmingSeconds), trimHeap);
    while (!stopDeadline_ || (!fleet_.isEmpty() && Clock::now() < *stopDeadline_))
        g_main_context_iteration(nullptr, TRUE);
    const Clock::time_point deadline = Clock::now() + kOutputPatience;
    journal_.awaitEmpty(deadline);
    results_.drain(deadline);
}

void Server::reload()
{
    isReloadWanted_ = true;
    results_.reopen();
}

void Server::stop()
{
    if (stopDeadline_)
        return;
    stopDeadline_ = Clock::now() + kCameraPatience;
    say("stopping");
    reloadStop_.request_stop();
    fleet_.stopAll();
    exitAfter(kLongestStop);
}

Fleet::Changes Server::apply(const Config &config)
{
    if (video_)
        video_->setRoom(config.roomForViewers);
    return fleet_.apply(config.cameras);
}

void Server::tend()
{
    fleet_.tend();
    results_.tend();
    if (stopDeadline_)
        return;
    if (!reloading_.valid()) {
        if (std::exchange(isReloadWanted_, false))
            beginReload();
    } else if (reloading_.wait_for(std::chrono::seconds(0)) == std::future_status::ready) {
        finishReload();
    }
}

void Server::beginReload()
{
    reloading_ = std::async(std::launch::async, [this, proven = fleet_.analyses()] {
        Config config = invocation_.loadConfig();
        tryModels(invocation_.file, config, proven, reloadStop_.get_token());
        return config;
    });
}

void Server::finishReload()
{
    Config config;
    try {
        config = reloading_.get();
    } catch (const std::exception &error) {
        say("{}\nthe new configuration is refused, and the old one stays", error.what());
        ++refusedReloads_;
        return;
    }
    if (config.server != config_.server)
        say("the changes to [server] need a restart");
    if (config.mqtt != config_.mqtt)
        say("the changes to [mqtt] need a restart");
    const auto [added, changed, adjusted, removed] = apply(config);
    say("reloaded: {} added, {} changed, {} removed{}", added, changed, removed,
        adjusted > 0 ? fmt::format("; {} of the changed went on running", adjusted) : "");
    ++reloads_;
}

Status Server::status()
{
    Status status{.isStopping = stopDeadline_.has_value(),
                  .journal = journal_.stats(),
                  .reloads = reloads_,
                  .refusedReloads = refusedReloads_};
    fleet_.describe(status);
    results_.describe(status);
    return status;
}

} // namespace onnxinfer::server
