// A model applied to buffers of tensors.
#pragma once

#include "gst/core/warning.h"
#include "gst/elements/onnxinfer/backlog.h"
#include "gst/protocol/frame_converter.h"
#include "gst/protocol/model_event.h"
#include "gst/protocol/staging.h"
#include "loader/picture_model.h"
#include "loader/shared_model.h"

#include <mutex>

namespace onnxinfer::gst {

/// What a stream of buffers gives to the model.
struct Feed {
    std::vector<TensorInfo> tensors;
    Layout layout = Layout::Model;

    bool operator==(const Feed &) const = default;
};

/// One stream's use of a model. One thread at a time, apart from the first five methods, and run()
/// in different lanes.
class Inference {
public:
    explicit Inference(std::unique_ptr<const SharedModel> shared);

    const SharedModel &shared() const { return *shared_; }
    const Runner &runner() const { return runner_; }
    const OnnxModel &model() const { return runner_.model(); }
    /// The model's inputs, without those that are fed back.
    const std::vector<TensorInfo> &streamInputs() const { return feedback_.streamInputs(); }
    /// Null unless it takes pictures.
    const std::shared_ptr<const PictureModel> &pictureModel() const { return pictureModel_; }
    /// The caps that it takes in system memory, best first. The last admit any tensors, so that
    /// wrong ones get as far as an error that names both shapes.
    CapsPtr inputCaps() const;
    /// False if all of it was last planned for the CPU.
    bool usesDevice() const { return usesDevice_; }
    /// Null unless the model begins on a GPU, as far as is known.
    Gpu inputGpu() const;
    /// The caps feature of the memory in which the model would rather have its input, or null.
    const char *inputMemory() const;
    /// Leaves one GPU for another, and must be prepared again. Nothing happens on the CPU.
    void moveTo(const Gpu &device);

    /// As far as the model allows.
    int batchSize() const { return batchSize_; }
    /// max-latency-ms.
    Clock::duration promisedLatency() const { return promisedLatency_; }
    /// How its frames may share its threads. Without the budget and the period.
    Pacing pacing(bool live) const;

    /// Gets ready to run on `feed`, and returns the outputs. Where the feed has free axes or the
    /// data decides, they are as the model declares them. Throws if the model cannot take the feed.
    std::vector<TensorInfo> prepare(const Feed &feed);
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
        int itemsInBatches = 0;
    };
    /// In the lane at `index`. The inputs have payloads, and `member` may be null. Tensors that
    /// were deferred, or lost with their device, are made from their frame.
    Results run(std::vector<BufferPtr> inputs, int index, Batch::Member *member,
                const std::stop_token &stop);
    /// For a new stream.
    void forgetState() { feedback_.reset(); }

private:
    /// What a frame needs to itself while it runs.
    struct Lane {
        explicit Lane(const Runner &first) : runner(first.sibling()) {}

        Runner runner;
        Staging inputs;
        Staging outputs;
        /// Outputs whose sizes were not known in time to choose a buffer.
        std::vector<std::byte> gathered;
        FrameConverter converter;
        /// The caps feature of the memory that `converter` writes to.
        std::string_view memory;
    };

    std::vector<TensorInfo> plan(const Feed &feed);
    Results runInLane(std::vector<BufferPtr> inputs, Lane &lane, Batch::Member *member,
                      const std::stop_token &stop);
    Lane &laneAt(int index);
    BufferPtr acquire(size_t size);
    /// The stream's inputs in the model's order, and with those that go with a lone picture.
    std::vector<TensorType> arranged(TypeList given) const;
    std::vector<Tensor> arranged(TensorList given) const;
    std::vector<TensorType> inputsOf(const Item &item) const;
    void chooseBatchSize(TypeList inputs, Layout layout);
    BufferPtr converted(BufferPtr input, Lane &lane) const;
    /// All of the inputs' items in order, with the outputs of those that have run.
    std::vector<BatchItem> runBatch(std::span<const BufferPtr> inputs, Lane &lane,
                                    Batch::Member &member, const std::stop_token &stop) const;
    /// `batched` is empty, or begins with the input's items.
    BufferPtr runRest(GstBuffer *input, std::span<const BatchItem> batched, Lane &lane,
                      const std::stop_token &stop);
    /// These two fill in the items' slots.
    BufferPtr runInPlace(Lane &lane, const InputBuffer &from, const Payload &given,
                         std::vector<Item> &items, const std::stop_token &stop);
    BufferPtr runAndCopy(Lane &lane, const InputBuffer &from, const Payload &given,
                         std::span<const BatchItem> batched, std::vector<Item> &items,
                         const std::stop_token &stop);

    std::unique_ptr<const SharedModel> shared_;
    /// Has no plans itself: the lanes' runners are its siblings.
    Runner runner_;
    Feedback feedback_;
    std::shared_ptr<const PictureModel> pictureModel_;
    ModelAnnouncement announcement_;
    std::vector<Warning> warnings_;
    Clock::duration promisedLatency_;
    Clock::duration batchTimeout_;
    /// As the user wants it, and as the model allows.
    int wantedBatchSize_;
    int batchSize_;
    /// By the last plan. Until there is one, a model is taken to suit its device.
    bool usesDevice_ = true;
    bool beginsOnDevice_ = true;
    /// For each input that the stream gives, its place in the feed.
    std::vector<size_t> order_;
    std::mutex poolMutex_; // Guards pool_.
    BufferPool pool_;
    /// Each is made when it is first used.
    std::array<std::unique_ptr<Lane>, LaneScheduler::kMostLanes> lanes_;
};

} // namespace onnxinfer::gst
