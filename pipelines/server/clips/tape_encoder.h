// Makes a tape's video from decoded frames, where the camera's own stream will not do.
#pragma once

#include "pipelines/server/clips/tape.h"
#include "pipelines/server/support/frames.h"
#include "pipelines/server/support/pipeline.h"

namespace onnxinfer::server {

/// From one thread at a time.
class TapeEncoder {
public:
    /// Throws if GStreamer has no encoder.
    TapeEncoder(std::shared_ptr<Tape> tape, int bitrateKbps);

    /// Never waits. Returns false, having dropped the frame, if the encoder is behind, and throws
    /// if that has failed.
    bool push(const Frame &frame);

private:
    GstElement *source_ = nullptr;
    GstClockTime nextKeyFrame_ = 0;
    Pipeline pipeline_;
};

} // namespace onnxinfer::server
