// Keeps one camera running, whatever it does.
#pragma once

#include "pipelines/server/camera/analysis.h"
#include "pipelines/server/camera/camera_results.h"
#include "pipelines/server/camera/decoding.h"
#include "pipelines/server/camera/frame_repeater.h"
#include "pipelines/server/camera/hearing.h"
#include "pipelines/server/clips/tape.h"
#include "pipelines/server/support/loss_report.h"

#include <atomic>
#include <set>
#include <thread>

namespace onnxinfer::server {

class Capture;

struct CameraStats {
    std::string name;
    bool isUp = false;
    uint64_t frames = 0;
    uint64_t dropped = 0;
    uint64_t lostPackets = 0;
    uint64_t reconnects = 0;
    std::vector<ModelStats> models;
};

/// All that may block happens on a thread of its own, so only the destructor ever waits.
class Camera {
public:
    /// Called from any thread.
    struct Listener {
        decltype(Analysis::Listener::frame) frame;
        std::function<void(const Frame &, const std::shared_ptr<const CameraResults> &)> results;
        /// The events of tracks that end with the run, or because the camera is away. Never at the
        /// same time as `results`.
        std::function<void(const CameraResults &)> closing;
        /// Those of a window of sound. Never at the same time as the others.
        std::function<void(const CameraResults &)> sound;
        std::function<void(bool)> up;
    };

    /// The camera's own stream goes on `tape`, which may be null.
    Camera(CameraConfig config, std::shared_ptr<Tally> tally, std::shared_ptr<Tape> tape,
           Listener listener);

    const std::string &name() const { return name_; }
    /// Goes on with a configuration for which canAdjust() holds.
    void adjust(AnalysisConfig config);
    CameraStats stats() const;
    /// Whether it is waiting long, because the camera keeps refusing the login.
    bool isLockedOut() const;

    /// Disconnects, and lets the frames under way give their results.
    void requestStop() { thread_.request_stop(); }
    bool hasStopped() const { return hasStopped_; }

private:
    void run(const std::stop_token &stop);
    /// Throws if the analysis fails.
    void serve(const std::stop_token &stop);
    /// Nothing unless it has been adjusted since the last call.
    std::optional<AnalysisConfig> takeAdjustment();
    /// Or else their exits would wait until the camera is back. What stands still may be there
    /// then.
    void endTracksIfAway(const Analysis &analysis);
    void announceEnd(vision::Results ended);
    void pauseAfterFailure(const std::stop_token &stop);
    /// Returns why the connection broke, or nothing after a file's end or a request to stop.
    std::optional<std::string> connect(Analysis &analysis, const std::stop_token &stop);
    std::optional<std::string> watch(Capture &capture, Analysis &analysis,
                                     const std::stop_token &stop);
    /// Throws if it has failed, and returns whether it has ended.
    bool handleMessages(Analysis &analysis, std::chrono::milliseconds patience = {});
    /// The same for one pipeline.
    bool readMessages(auto &pipeline, std::chrono::milliseconds patience);
    void drain(Analysis &analysis);

    void reportLosses(const std::vector<ModelStats> &models);
    void reportUp();
    void reportDown(const std::string &reason);
    void reportWarning(const std::string &text);

    const std::string name_;
    const SourceConfig source_;
    const std::shared_ptr<Tape> tape_;
    const Listener listener_;
    RuleKeeper rules_;
    /// It gets frames only with decode=key-frames.
    FrameRepeater repeater_{listener_.frame};
    std::atomic<bool> isUp_ = false;
    std::atomic<bool> hasStopped_ = false;
    std::atomic<int> refusals_ = 0;
    std::atomic<uint64_t> frames_ = 0;
    std::atomic<uint64_t> dropped_ = 0;
    std::atomic<uint64_t> droppedSound_ = 0;
    std::atomic<uint64_t> lostPackets_ = 0;
    std::atomic<uint64_t> reconnects_ = 0;
    std::atomic<Clock::time_point> lastFrame_;
    std::mutex resultsMutex_;  // Held while the listener takes results.
    mutable std::mutex mutex_; // Guards these two.
    std::vector<ModelStats> models_;
    std::optional<AnalysisConfig> adjustment_;

    // Only for the thread.
    AnalysisConfig analysis_;
    /// Frames and tracks are numbered anew with each analysis.
    std::string run_;
    /// Beside the analysis, if there are models of sound.
    std::unique_ptr<Hearing> hearing_;
    Backoff backoff_;
    DecoderNames shunnedDecoders_;
    std::string lastReason_;
    std::set<std::string> warnings_;
    /// By who loses what.
    std::map<std::pair<std::string, std::string>, LossReport> losses_;

    std::jthread thread_;
};

} // namespace onnxinfer::server
