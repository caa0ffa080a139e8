// Bounds how many RTSP clients there are, and how long an idle or a slow one stays.
#pragma once

#include "pipelines/server/output/client_limits.h"
#include "pipelines/server/support/glib.h"
#include "pipelines/server/support/loss_report.h"

#include <gst/rtsp-server/rtsp-server.h>

#include <atomic>

namespace onnxinfer::server {

/// For the thread that accepts the clients, except where it says otherwise.
class ViewerGate {
public:
    ViewerGate();

    /// The server whose clients it watches. It must accept none once this is gone.
    GstRTSPServer *server() const { return server_.get(); }
    /// For any thread.
    void setRoom(int clients) { room_ = clients; }
    /// Call it once a second.
    void dismissClients();

private:
    GstRTSPClient *admit();

    ObjectPtr<GstRTSPServer> server_;
    std::atomic<int> room_ = kMostViewers;
    uint64_t turnedAway_ = 0;
    uint64_t tooSlow_ = 0;
    LossReport turnedAwayReport_{"the video", "viewers",
                                 "there are too many, or the limit on open files is too low"};
    LossReport tooSlowReport_{"the video", "slow viewers",
                              "they do not keep up with rtsp-bitrate-kbps"};
};

} // namespace onnxinfer::server
