// One connection to a camera, or one pass through a file: from the address to decoded frames.
#pragma once

#include "pipelines/server/camera/shedder.h"
#include "pipelines/server/config/config.h"
#include "pipelines/server/support/frames.h"
#include "pipelines/server/support/pipeline.h"
#include "pipelines/server/support/waiting.h"

#include <atomic>
#include <optional>

namespace onnxinfer::server {

/// Making and destroying one may block for as long as the camera likes.
class Capture {
public:
    /// Called from a streaming thread.
    struct Listener {
        std::function<void(const Frame &)> frame;
        /// For each frame that the decoder had no time for.
        std::function<void()> shed;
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
    std::optional<std::string> checkPulse() const;

private:
    void addFileSource();
    void addRtspSource();
    void linkStream(GstPad *pad);
    void countLostPackets();
    void addWaitingRoom();
    void addSink();
    void takeFrame();

    const SourceConfig config_;
    const Listener listener_;
    std::atomic<Clock::time_point> lastData_ = Clock::now();
    std::atomic<Clock::time_point> lastFrame_ = Clock::now();
    std::atomic<bool> hasDelivered_ = false;
    std::atomic<int> chosenStream_ = -1;
    std::optional<uint16_t> nextPacket_; // Only for the jitter buffer's thread.
    Shedder shedder_;                    // Only for the decoder's thread.
    std::string orientation_;            // Only for the sink's thread.
    bool isOnePicture_ = false;
    /// The first element after the source.
    GstElement *entrance_ = nullptr;
    GstElement *parser_ = nullptr;
    GstElement *decoder_ = nullptr;
    GstElement *sink_ = nullptr;
    Pipeline pipeline_; // Last, so that its threads end first.
};

} // namespace onnxinfer::server
