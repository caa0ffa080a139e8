// One connection to a camera, or one pass through a file: from the address to decoded frames.
#pragma once

#include "pipelines/server/camera/key_frame_watch.h"
#include "pipelines/server/config/config.h"
#include "pipelines/server/support/frames.h"
#include "pipelines/server/support/pipeline.h"
#include "pipelines/server/support/waiting.h"

#include <atomic>
#include <optional>

namespace onnxinfer::server {

/// Keeps a decoder that is short of time from falling behind its camera. It judges coded frames in
/// their order, as the decoder comes to them.
class LateFrameFilter {
public:
    /// Long enough for the burst that follows a hiccup in the network.
    static constexpr std::chrono::milliseconds kLongestWait{1000};

    /// Once one frame is dropped, none can be decoded until the next key frame.
    bool admits(std::chrono::milliseconds waited, bool isKeyFrame)
    {
        isDropping_ = waited > kLongestWait || (isDropping_ && !isKeyFrame);
        return !isDropping_;
    }

private:
    bool isDropping_ = false;
};

/// Making and destroying one may block for as long as the camera likes.
class Capture {
public:
    /// Called from a streaming thread.
    struct Listener {
        std::function<void(const Frame &)> frame;
        /// For each frame that the decoder had no time for.
        std::function<void()> dropped;
        std::function<void(unsigned)> packetsLost;
    };

    Capture(SourceConfig config, Listener listener);

    /// See Pipeline.
    MessagePtr nextMessage(std::chrono::milliseconds patience)
    {
        return pipeline_.nextMessage(patience);
    }
    bool hasDelivered() const { return hasDelivered_; }
    /// A complaint, if the camera has gone silent or sends nothing that can be decoded.
    std::optional<std::string> checkTimeout() const;
    /// A warning, if only key frames are decoded and there seem to be none.
    std::optional<std::string> checkKeyFrames() const;

private:
    void addFileSource();
    void addRtspSource();
    void linkStream(GstPad *pad);
    void countLostPackets();
    void addDecoderQueue();
    void skipAllButKeyFrames();
    void addSink();
    void takeFrame();

    const SourceConfig config_;
    const Listener listener_;
    std::atomic<Clock::time_point> lastData_ = Clock::now();
    std::atomic<Clock::time_point> lastFrame_ = Clock::now();
    std::atomic<Clock::time_point> lastSkipped_ = Clock::now();
    std::atomic<bool> hasDelivered_ = false;
    std::atomic<int> chosenStream_ = -1;
    std::optional<uint16_t> nextPacket_; // Only for the jitter buffer's thread.
    LateFrameFilter lateFrames_;         // Only for the decoder's thread.
    std::string orientation_;            // Only for the sink's thread.
    KeyFrameWatch keyFrames_;
    bool isOnePicture_ = false;
    /// The first element after the source.
    GstElement *entrance_ = nullptr;
    GstElement *parser_ = nullptr;
    GstElement *decoder_ = nullptr;
    GstElement *sink_ = nullptr;
    Pipeline pipeline_; // Last, so that its threads end first.
};

} // namespace onnxinfer::server
