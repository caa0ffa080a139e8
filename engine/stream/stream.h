// The engine's front door: one series of runs of a Model, such as a camera's frames.
#pragma once

#include "engine/audio/recipe.h"
#include "engine/base/interruption.h"
#include "engine/stream/frame_tensors.h"
#include "engine/stream/lane_scheduler.h"
#include "engine/stream/model.h"

namespace onnxinfer {

class Reuse;
struct PictureJob;

struct NamedTensor {
    std::string name;
    Tensor tensor;
};
using NamedTensors = std::vector<NamedTensor>;

/// What a stream gives to the model. Tensors go to its inputs by name if the names are its own, and
/// by position otherwise. Those that are fed back may be left out, as may those that go with a
/// picture.
struct Feed {
    std::vector<TensorInfo> tensors;
    Layout layout = Layout::Model;

    bool operator==(const Feed &) const = default;
};

/// One item, whose outputs keep their memory from run to run.
class PlainTensors final : public FrameTensors {
public:
    explicit PlainTensors(std::vector<Tensor> inputs) : inputs_(std::move(inputs)) {}

    const std::vector<Tensor> &outputs() const { return outputs_; }

    Items inputs() override { return {inputs_}; }
    Items roomFor(const ItemTypes &outputs) override;

private:
    std::vector<Tensor> inputs_;
    std::vector<Tensor> outputs_;
};

struct RunOptions {
    /// Runs in different lanes may go on at the same time. See Stream::lanes().
    int lane = 0;
    /// From a turn that was given to a batch.
    Batch::Member *batch = nullptr;
    std::stop_token stop = Interruptible::token();
    Observer observer;
};

/// It orders the inputs, keeps the state that is fed back, joins batches, reuses what earlier
/// frames computed, and outlasts a device that fails. One thread at a time, apart from model(),
/// inputs(), and runs in different lanes.
class Stream {
public:
    /// `batchSize` is the most items to run as one, if the model allows it. A model with state
    /// never `reuses`.
    explicit Stream(std::shared_ptr<const Model> model, int batchSize = 1, bool reuses = false);
    ~Stream();

    /// Prepares for `inputs` if it must, and runs the model once. Throws an Error if the model
    /// cannot take them, and Interrupted if it is stopped.
    NamedTensors run(const NamedTensors &inputs, const RunOptions &options = {});

    struct Preparation {
        /// Where the feed has free axes or the data decides, they are as the model declares them.
        std::vector<TensorInfo> outputs;
        bool dependsOnData = false;
        /// About parts of the model that would fail if the data led to them.
        std::vector<std::string> warnings;
        /// There is a device, and it takes no part of the model.
        bool leavesDeviceUnused = false;
        /// Why the batch size has no effect.
        std::optional<std::string> batchObjection;
    };
    /// Throws as run() does. The observer is shown the first plan.
    Preparation prepare(const Feed &feed, const RunOptions &options = {});

    struct Outcome {
        /// False if it was stopped.
        bool isFinished = false;
        int itemsInBatches = 0;
        /// The work, where a frame that runs in full takes 1.
        double computed = 0;
        /// So many of the next runs may go on side by side, though the stream reuses().
        int independentRuns = 0;
        /// Why it reuses less than it might. Told once.
        std::optional<std::string> shortage;
    };
    /// For frames of the feed that it was last prepared for.
    Outcome run(std::span<FrameTensors *const> frames, const RunOptions &options = {});

    /// So that the next run is like a first.
    void forgetState();
    bool hasState() const { return !feedback_.isEmpty(); }
    bool reuses() const { return reuse_ != nullptr; }
    /// What reuse would bring and cost for pictures of this type. The stream has no state.
    Keeping foreseeReuse(const TensorType &picture, const ImageFormat &format);
    /// The properties of tensordecode, by which reuse checks its results from the next prepare()
    /// on.
    void assumeDecoding(Settings properties) { decoding_ = std::move(properties); }

    const Model &model() const { return *model_; }
    /// The model's, without those that are fed back.
    const std::vector<TensorInfo> &inputs() const { return feedback_.streamInputs(); }
    /// The model, as whoever has sound for it needs to know it.
    audio::SoundModel soundModel() const;
    /// As far as the model allows.
    int batchSize() const { return batchSize_; }
    /// How its frames may share its threads.
    LaneScheduler lanes(bool isLive) const;

    /// A copy follows a fallback too.
    const Backend &backend() const { return runner_.backend(); }
    /// The one that it prefers, or the CPU once it has fallen back.
    const Accelerator &accelerator() const { return *runner_.accelerator(); }
    /// False if all of it was last planned for the CPU.
    bool usesDevice() const { return usesDevice_; }
    /// Where the model would rather have its input, as far as is known.
    Domain inputDomain() const;
    /// Moves to a domain that can stand in for its own, and must then be prepared again.
    void moveTo(const Domain &domain);

private:
    class Lane;

    Preparation plan(const Feed &feed, const Observer &observer);
    std::optional<std::string> chooseBatchSize(TypeList inputs, Layout layout);
    Lane &laneAt(int index);
    /// Null unless `given` is a picture alone, which other inputs go with.
    std::shared_ptr<const PictureModel> completerOf(TypeList given) const;
    /// All of the model's inputs, in its order.
    std::vector<TensorType> complete(TypeList given) const;
    std::vector<Tensor> complete(TensorList given) const;
    std::vector<TensorType> arranged(TypeList given) const;

    /// All of the frames' items in order, with the outputs of those that have run.
    std::vector<BatchItem> joinBatch(std::span<const FrameTensors::Items> frames,
                                     const RunOptions &options);
    /// Returns how many items ran in batches.
    int runPlainly(std::span<FrameTensors *const> frames, const RunOptions &options);
    PictureJob jobFor(const TensorType &picture, const RunOptions &options);
    void runReusing(FrameTensors &frame, const RunOptions &options, Outcome &outcome);
    /// `batched` is empty, or begins with the frame's items. Returns where the outputs went. These
    /// three throw Interrupted.
    FrameTensors::Items runFrame(FrameTensors &frame, const FrameTensors::Items &inputs,
                                 std::span<const BatchItem> batched, const RunOptions &options);
    void runInPlace(const FrameTensors::Items &inputs, const FrameTensors::Items &outputs,
                    const RunOptions &options);
    std::vector<Tensor> runAlone(TensorList inputs, const RunOptions &options);

    std::shared_ptr<const Model> model_;
    /// Has no job itself: the lanes' runners are its siblings.
    Runner runner_;
    Feedback feedback_;
    /// As the user wants it, and as the model allows.
    int wantedBatchSize_;
    int batchSize_;
    /// By the last plan. Until there is one, a model is taken to suit its device.
    bool usesDevice_ = true;
    bool beginsOnDevice_ = true;
    std::optional<Feed> prepared_;
    Layout layout_ = Layout::Model;
    /// For each input that the stream gives, its place in the feed.
    std::vector<size_t> order_;
    /// Each is made when it is first used.
    std::array<std::unique_ptr<Lane>, LaneScheduler::kMostLanes> lanes_;
    Settings decoding_;
    std::unique_ptr<Reuse> reuse_;
};

} // namespace onnxinfer
