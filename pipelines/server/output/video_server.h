// Annotated video over RTSP, at a path for each camera.
#pragma once

#include "pipelines/server/config/config.h"
#include "pipelines/server/output/video_mounts.h"
#include "pipelines/server/output/viewer_gate.h"

#include <thread>

namespace onnxinfer::server {

/// Viewers are served on threads of their own.
class VideoServer {
public:
    /// `line` is from encodingLine(). Throws if it cannot listen.
    VideoServer(const VideoConfig &config, std::string line);
    /// Disconnects the viewers.
    ~VideoServer();
    VideoServer(const VideoServer &) = delete;
    VideoServer &operator=(const VideoServer &) = delete;

    int port() const;
    void setRoom(int viewers) { gate_.setRoom(viewers); }
    void mount(const std::string &camera, std::shared_ptr<VideoFeed> feed);
    void unmount(const std::string &camera);
    int viewersOf(const std::string &camera) const;

private:
    void requireLogin(const Login &login);
    void run(const std::stop_token &stop);

    const std::string line_;
    Handle<GMainContext, g_main_context_unref> context_;
    ViewerGate gate_;
    GstRTSPServer *const server_ = gate_.server();
    ObjectPtr<GstRTSPMountPoints> mounts_;
    ObjectPtr<GstRTSPSessionPool> sessions_;
    Handle<GSource, g_source_unref> listener_;
    std::jthread thread_;
};

} // namespace onnxinfer::server
