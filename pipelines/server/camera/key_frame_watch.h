// decode=key-frames: notices a stream that gives no pictures that way.
#pragma once

#include "pipelines/server/support/waiting.h"

#include <fmt/core.h>

#include <atomic>
#include <string>

namespace onnxinfer::server {

/// For any thread.
class KeyFrameWatch {
public:
    /// Cameras that save bandwidth send a key frame this rarely.
    static constexpr std::chrono::seconds kPatience{30};

    void noteKeyFrame() { ++keyFramesSincePicture_; }
    void noteSkipped()
    {
        keyFramesInVain_ = keyFramesSincePicture_.load();
        isSkipping_ = true;
    }
    void notePicture()
    {
        keyFramesInVain_ = keyFramesSincePicture_ = 0;
        isSkipping_ = false;
    }

    std::optional<std::string> complaint(Clock::duration sinceLastPicture) const
    {
        constexpr const char *kRemedy = "turn off intra refresh in the camera, or set decode=all";
        if (keyFramesInVain_ >= kMostInVain)
            return fmt::format("its key frames are not whole pictures, so they give no results; {}",
                               kRemedy);
        if (isSkipping_ && sinceLastPicture > kPatience)
            return fmt::format("no key frame has come for {} s, and only those give results; if "
                               "none ever comes, {}",
                               kPatience.count(), kRemedy);
        return std::nullopt;
    }

private:
    /// With intra refresh, the start of each sweep passes for a key frame. A few may be damaged.
    static constexpr int kMostInVain = 4;

    std::atomic<int> keyFramesSincePicture_ = 0;
    /// The same when a frame was last skipped, by which time the decoder had finished with them.
    std::atomic<int> keyFramesInVain_ = 0;
    std::atomic<bool> isSkipping_ = false;
};

} // namespace onnxinfer::server
