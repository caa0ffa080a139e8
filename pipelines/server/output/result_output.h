// One place that results go to. To add one, implement this and list it in ResultOutputs.
#pragma once

#include "pipelines/server/camera/camera_results.h"
#include "pipelines/server/support/outbox.h"

namespace onnxinfer::server {

struct Status;

/// For the main thread, but for send().
class ResultOutput {
public:
    virtual ~ResultOutput() = default;

    /// In the metrics and the log.
    virtual const char *name() const = 0;
    /// What the log gives as the cause when results are lost.
    virtual const char *causeOfLoss() const = 0;

    /// From every camera's streaming thread, so it must never wait.
    virtual void send(const CameraResults &results) = 0;
    /// Where results wait, and are counted.
    virtual Outbox &queue() = 0;

    /// Called often, from when the board has the cameras of the configuration.
    virtual void tend() {}
    /// Lets go of a file that log rotation has renamed.
    virtual void reopen() {}
    /// Adds what the queue's counts do not tell.
    virtual void describe(Status & /*status*/) const {}
};

} // namespace onnxinfer::server
