// Keeps a decoder that is short of time from falling behind its camera.
#pragma once

#include <chrono>

namespace onnxinfer::server {

/// Judges coded frames in their order, as the decoder comes to them.
class Shedder {
public:
    /// Long enough for the burst that follows a hiccup in the network.
    static constexpr std::chrono::milliseconds kLongestWait{1000};

    /// Once one frame is dropped, none can be decoded until the next key frame.
    bool admits(std::chrono::milliseconds waited, bool isKeyFrame)
    {
        isShedding_ = waited > kLongestWait || (isShedding_ && !isKeyFrame);
        return !isShedding_;
    }

private:
    bool isShedding_ = false;
};

} // namespace onnxinfer::server
