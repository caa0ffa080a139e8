// A camera's models of sound: from decoded sound to results.
#pragma once

#include "engine/vision/results/json.h"
#include "pipelines/server/camera/chain.h"

namespace onnxinfer::server {

/// Like the Analysis, it outlasts a camera's connections.
class Hearing {
public:
    /// Called from each model's streaming thread.
    using Listener = std::function<void(vision::FrameRecord, vision::Results)>;

    /// Loads the models. A failure comes as a message. Its lines' `pts` count from `origin`.
    Hearing(const AnalysisConfig &config, GstClockTime origin, Listener listener);

    /// Takes the settings of a configuration for which canAdjust() holds.
    void adjust(const AnalysisConfig &config) { chain_.adjust(soundStagesOf(config)); }

    /// From one thread at a time. `moment` is as a Frame's. Returns false if a model is so far
    /// behind that it does not get the sound.
    bool push(GstBuffer *sound, GstCaps *caps, GstClockTime moment);
    /// The connection has ended, so the models get what is left of their windows.
    void interrupt();
    /// The end of the stream follows the last result.
    void finish();

    /// See Pipeline.
    MessagePtr nextMessage(std::chrono::milliseconds patience)
    {
        return pipeline_.nextMessage(patience);
    }
    const Chain &chain() const { return chain_; }

private:
    void addSink();
    void deliver(GstBuffer *sound) const;

    const GstClockTime origin_;
    const Listener listener_;
    Chain chain_;
    /// One for each model.
    std::vector<GstElement *> sources_;
    /// Of the last sound, unless it has been interrupted since.
    std::optional<GstClockTime> lastTime_;
    Pipeline pipeline_; // Last, so that its threads end first.
};

} // namespace onnxinfer::server
