// One connection to a camera, or one pass through a file: from the address to decoded frames.
#pragma once

#include "pipelines/server/camera/decoding.h"
#include "pipelines/server/camera/end_bypass.h"
#include "pipelines/server/camera/key_frame_watch.h"
#include "pipelines/server/camera/sound_branch.h"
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
        /// Without it, the sound is not decoded.
        SoundDecoder::Listener sound;
    };

    /// The coded stream and its sound go on `tape`, which may be null.
    Capture(SourceConfig config, DecoderNames shunned, std::shared_ptr<Tape> tape,
            Listener listener);

    /// See Pipeline.
    MessagePtr nextMessage(std::chrono::milliseconds patience);
    /// Such an error leaves the video unharmed.
    bool isAboutSound(GstMessage *message) const { return sound_ && sound_->hasSent(message); }
    bool hasDelivered() const { return hasDelivered_; }
    /// The name of a hardware decoder that was given data and has failed to make a first frame.
    std::string decoderToBlame() const;
    /// A complaint, if the camera has gone silent or sends nothing that can be decoded.
    std::optional<std::string> checkTimeout() const;
    /// A warning, if only key frames are decoded and there seem to be none.
    std::optional<std::string> checkKeyFrames() const;
    /// A warning, if there are models of sound and they get none.
    std::optional<std::string> checkSound();

private:
    void addFileSource();
    void addRtspSource();
    bool selectStream(GstElement *source, int stream, const GstCaps *caps);
    void linkStream(GstPad *pad);
    void countLostPackets();
    void addDecoderQueue();
    void recordFromDecoders();
    void skipAllButKeyFrames();
    void addSink();
    void takeFrame();
    bool canRead(GstSample *sample);
    bool isUndecodable() const;

    const SourceConfig config_;
    const std::shared_ptr<Tape> tape_;
    const Listener listener_;
    /// The moment at which the running time is 0.
    const GstClockTime origin_ = systemTime();
    Decoding decoding_;
    std::optional<SoundDecoder> soundDecoder_;
    std::optional<SoundBranch> sound_;
    std::atomic<Clock::time_point> lastData_ = Clock::now();
    std::atomic<Clock::time_point> lastFrame_ = Clock::now();
    std::atomic<Clock::time_point> lastSkipped_ = Clock::now();
    std::atomic<bool> hasDelivered_ = false;
    std::atomic<int> chosenStream_ = -1;
    EndBypass endBypass_{chosenStream_};
    std::optional<uint16_t> nextPacket_; // Only for the jitter buffer's thread.
    LateFrameFilter lateFrames_;         // Only for the decoder's thread.
    std::string orientation_;            // Only for the sink's thread.
    KeyFrameWatch keyFrames_;
    std::optional<GstClockTime> firstFrame_; // Only for checkSound().
    bool isOnePicture_ = false;
    /// The last error was not the camera's or the network's.
    bool hasFailedWithin_ = false;
    /// The first element after the source.
    GstElement *entrance_ = nullptr;
    GstElement *parser_ = nullptr;
    GstElement *decoder_ = nullptr;
    GstElement *sink_ = nullptr;
    Pipeline pipeline_; // Last, so that its threads end first.
};

} // namespace onnxinfer::server
