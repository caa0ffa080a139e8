// decode=key-frames: keeps all other frames from a camera's decoder.
#pragma once

#include "pipelines/server/support/frames.h"

namespace onnxinfer::server {

struct KeyFrameFilter {
    /// Whether a sink that goes by the clock is to wait out the frames that are skipped.
    bool keepsPace = false;
    /// Called from a streaming thread for each coded frame.
    std::function<void()> admitted;
    std::function<void()> skipped;
};

/// Acts at the input of whichever video decoder `decodebin` chooses, so all that comes before still
/// has the whole stream.
void decodeOnlyKeyFrames(GstElement *decodebin, KeyFrameFilter filter);

} // namespace onnxinfer::server
