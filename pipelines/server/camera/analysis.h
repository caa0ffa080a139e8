// A camera's models, tracker, rules and redaction: from decoded frames to results.
#pragma once

#include "engine/vision/results/json.h"
#include "pipelines/server/camera/chain.h"
#include "pipelines/server/camera/rule_keeper.h"
#include "pipelines/server/support/frames.h"
#include "pipelines/server/support/pipeline.h"

#include <atomic>
#include <cstdint>
#include <deque>

namespace onnxinfer::server {

/// It outlasts a camera's connections, so models stay loaded and track ids never repeat.
class Analysis {
public:
    /// Called from a streaming thread.
    struct Listener {
        /// A frame with its results attached, and when it arrived by GStreamer's system clock.
        std::function<void(const Frame &, GstClockTime)> frame;
        /// The same frame's results.
        std::function<void(const Frame &, vision::FrameRecord, vision::Results)> results;
    };

    /// Loads the models. A failure comes as a message.
    Analysis(const AnalysisConfig &config, RuleKeeper &rules, Listener listener);

    /// Takes the settings of a configuration for which canAdjust() holds.
    void adjust(const AnalysisConfig &config) { chain_.adjust(stagesOf(config)); }

    /// From one thread at a time. Returns false, having dropped the frame, if too many are waiting.
    bool push(Frame frame);
    /// The end of the stream follows the last result.
    void finish();

    /// Those that were taken, and have not given their results yet.
    int framesUnderWay() const { return framesUnderWay_; }

    /// See Pipeline.
    MessagePtr nextMessage(std::chrono::milliseconds patience)
    {
        return pipeline_.nextMessage(patience);
    }
    const Chain &chain() const { return chain_; }
    /// The moment from which its lines' `pts` count.
    GstClockTime origin() const { return gst_element_get_base_time(source_); }

private:
    template <void (Analysis::*Take)(GstPad *, GstPadProbeInfo *)>
    void watchFrames(GstElement *element);
    void addSink();
    void applyRules(GstPad *pad, GstPadProbeInfo *info);
    void deliver(GstPad *pad, GstPadProbeInfo *info);
    GstClockTime momentOf(GstClockTime arrival);
    GstClockTime arrivalOf(GstClockTime sourceTime);

    RuleKeeper &rules_;
    const Listener listener_;
    Chain chain_;
    GstElement *source_ = nullptr;
    GstElement *sink_ = nullptr;
    GstClockTimeDiff offset_ = 0;
    GstClockTimeDiff lastArrival_ = 0;
    std::atomic<int> framesUnderWay_ = 0;
    std::mutex mutex_; // Guards moments_.
    /// Of the frames under way, by their arrival.
    std::deque<std::pair<GstClockTime, GstClockTime>> moments_;
    // These three are only for the sink's thread.
    GstClockTime lastRuled_ = 0;
    uint64_t framesDelivered_ = 0;
    bool expectsResults_ = true;
    Pipeline pipeline_; // Last, so that its threads end first.
};

} // namespace onnxinfer::server
