// A Stream, given buffers of tensors.
#pragma once

#include "engine/stream/stream.h"
#include "gst/core/warning.h"
#include "gst/elements/onnxinfer/backlog.h"
#include "gst/protocol/frame_converter.h"
#include "gst/protocol/model_event.h"

#include <mutex>

namespace onnxinfer::gst {

/// For the threads that may use its Stream.
class Inference {
public:
    explicit Inference(const std::shared_ptr<const Model> &model);

    Stream &stream() { return stream_; }
    const Stream &stream() const { return stream_; }
    const Model &model() const { return stream_.model(); }
    /// Null unless it takes pictures.
    const std::shared_ptr<const PictureModel> &pictureModel() const { return pictureModel_; }
    /// The caps that it takes in system memory, best first. The last admit any tensors, so that
    /// wrong ones get as far as an error that names both shapes.
    CapsPtr inputCaps() const;

    /// max-latency-ms.
    Clock::duration promisedLatency() const { return promisedLatency_; }
    /// Without the budget and the period.
    Pacing pacing(bool live) const;

    /// As Stream::prepare(), and returns the outputs.
    std::vector<TensorInfo> prepare(const Feed &feed,
                                    const std::stop_token &stop = Interruptible::token());
    /// The same, with false for a refusal.
    bool tryPrepare(const Feed &feed);
    /// Prepares, and runs `sample`, so that the first real frame takes no longer than the others.
    void warm(const Feed &feed, BufferPtr sample);
    /// These two are about what it was last prepared for.
    const ModelAnnouncement &announcement() const { return announcement_; }
    const std::vector<Warning> &warnings() const { return warnings_; }

    struct Results {
        /// One for each input, or none if it was stopped.
        std::vector<BufferPtr> buffers;
        Stream::Outcome outcome;
    };
    /// The inputs have payloads. Tensors that were deferred, or lost with their device, are made
    /// from their frame.
    Results run(std::vector<BufferPtr> inputs, const RunOptions &options);

private:
    class BufferTensors;

    BufferPtr acquire(size_t size);
    BufferPtr convert(const Payload &deferred, int lane);

    Stream stream_;
    std::shared_ptr<const PictureModel> pictureModel_;
    ModelAnnouncement announcement_;
    std::vector<Warning> warnings_;
    Clock::duration promisedLatency_;
    Clock::duration batchTimeout_;
    std::mutex poolMutex_; // Guards pool_.
    BufferPool pool_;
    /// By lane. Each is made when it is first used.
    std::array<std::unique_ptr<FrameConverter>, LaneScheduler::kMostLanes> converters_;
};

} // namespace onnxinfer::gst
