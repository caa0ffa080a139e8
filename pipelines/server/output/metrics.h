// The server's state, as monitoring reads it.
#pragma once

#include "pipelines/server/camera/camera.h"
#include "pipelines/server/recording/journal.h"

namespace onnxinfer::server {

struct CameraStatus : CameraStats {
    int viewers = 0;
    uint64_t videoFrames = 0;
    uint64_t videoDropped = 0;
};

struct OutputStatus : Outbox::Counts {
    std::string name;
};

struct Status {
    bool isStopping = false;
    std::vector<CameraStatus> cameras;
    std::vector<OutputStatus> outputs;
    std::optional<bool> isBrokerUp;
    JournalStats journal;
    uint64_t reloads = 0;
    uint64_t refusedReloads = 0;
};

/// In Prometheus's text format.
std::string toMetrics(const Status &status);

/// A JSON object.
std::string toHealth(const Status &status);

} // namespace onnxinfer::server
