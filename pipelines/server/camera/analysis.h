// A camera's models and tracker: from decoded frames to results.
#pragma once

#include "engine/vision/results/json.h"
#include "pipelines/server/camera/stages.h"
#include "pipelines/server/support/frames.h"
#include "pipelines/server/support/pipeline.h"

#include <atomic>
#include <cstdint>

namespace onnxinfer::server {

/// The `stats` of one onnxinfer.
struct ModelStats {
    std::string name;
    std::string device;
    std::string hardware;
    uint64_t inferred = 0;
    uint64_t skipped = 0;
    uint64_t late = 0;
    uint64_t lateCrops = 0;
    uint64_t batched = 0;
    uint64_t repeated = 0;
    double computed = 0;
    double computedShare = 1;
    uint64_t fallbacks = 0;
    double latencyP50Ms = 0;
    double latencyP90Ms = 0;
    double latencyP99Ms = 0;
};

/// It outlasts a camera's connections, so models stay loaded and track ids never repeat.
class Analysis {
public:
    /// Called from a streaming thread.
    struct Listener {
        /// A frame with its results attached, and when it arrived by GStreamer's system clock.
        std::function<void(const Frame &, GstClockTime)> frame;
        /// The same frame's results.
        std::function<void(vision::FrameRecord, vision::Results)> results;
    };

    /// Loads the models. A failure comes as a message.
    Analysis(const AnalysisConfig &config, Listener listener);

    /// From one thread at a time. Returns false, having dropped the frame, if too many are waiting.
    bool push(const Frame &frame);
    /// The end of the stream follows the last result.
    void finish();

    /// Those that were taken, and have not given their results yet.
    int framesUnderWay() const { return framesUnderWay_; }

    /// See Pipeline.
    MessagePtr nextMessage(std::chrono::milliseconds patience)
    {
        return pipeline_.nextMessage(patience);
    }
    /// Empty if the message is from none of them.
    Stage stageOf(GstMessage *message) const;
    std::vector<ModelStats> stats() const;
    /// Of the models that have loaded.
    std::vector<FileStamp> files() const;

private:
    void addSink();
    void deliver(GstPad *pad, GstBuffer *frame);
    GstClockTime arrivalOf(GstClockTime sourceTime);

    const Listener listener_;
    std::vector<std::pair<GstElement *, Stage>> stages_;
    GstElement *source_ = nullptr;
    GstElement *sink_ = nullptr;
    GstClockTimeDiff offset_ = 0;
    GstClockTimeDiff lastArrival_ = 0;
    std::atomic<int> framesUnderWay_ = 0;
    // These two are only for the sink's thread.
    uint64_t framesDelivered_ = 0;
    bool hasLackedResults_ = false;
    Pipeline pipeline_; // Last, so that its threads end first.
};

} // namespace onnxinfer::server
