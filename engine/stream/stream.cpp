#include "engine/stream/stream.h"

#include "engine/audio/silero.h"
#include "engine/base/error.h"
#include "engine/runtime/thread_pool.h"
#include "engine/stream/reuse/reuse.h"
#include "engine/stream/staging.h"

#include <numeric>

namespace onnxinfer {
namespace {

std::vector<size_t> feedOrder(std::span<const TensorInfo> inputs, std::span<const TensorInfo> given)
{
    std::vector<size_t> order(given.size());
    std::iota(order.begin(), order.end(), 0);
    if (std::ranges::is_permutation(given, inputs, {}, &TensorInfo::name, &TensorInfo::name)) {
        for (size_t i = 0; i < order.size(); ++i) {
            order[i] = std::ranges::find(given, inputs[i].name, &TensorInfo::name) - given.begin();
        }
        return order;
    }
    for (size_t i = 0; i < given.size() && given.size() == inputs.size(); ++i) {
        require(
            given[i].name == inputs[i].name ||
                std::ranges::count(inputs, given[i].name, &TensorInfo::name) == 0,
            "the tensors are {}, but the model takes {}; give all of its names, or its tensors in "
            "its own order",
            toString(given), toString(inputs));
    }
    return order;
}

template <typename Range>
auto reordered(const Range &values, std::span<const size_t> order)
{
    require(values.size() == order.size(), "{} tensors are given, where {} were announced",
            values.size(), order.size());
    std::vector<typename Range::value_type> result(order.size());
    std::ranges::transform(order, result.begin(), [&](size_t i) { return values[i]; });
    return result;
}

/// Calls run(inputs), and again with new ones if those were lost with their device.
template <typename Run>
void withInputs(FrameTensors &frame, const FrameTensors::Items &inputs, const Run &run)
{
    try {
        run(inputs);
    } catch (const DeviceFailure &) {
        // If the device was the model's, its session has turned to the CPU already.
        const auto remade = frame.remakeInputs();
        if (!remade)
            throw;
        run(*remade);
    }
}

} // namespace

FrameTensors::Items PlainTensors::roomFor(const ItemTypes &outputs)
{
    if (typesOf(outputs_) != outputs.at(0))
        outputs_ = std::vector<Tensor>(outputs[0].begin(), outputs[0].end());
    return {outputs_};
}

/// What a frame needs to itself while it runs.
class Stream::Lane {
public:
    explicit Lane(const Runner &first) : runner(first.sibling()) {}

    Runner runner;
    Staging inputs;
    Staging outputs;
};

Stream::Stream(std::shared_ptr<const Model> model, int batchSize, bool reuses)
    : model_(std::move(model)), runner_(model_->runner()),
      feedback_(model_->onnx(), model_->settings(), model_->profile()->published),
      wantedBatchSize_(batchSize), batchSize_(reuses ? 1 : batchSize),
      reuse_(reuses && !hasState() ? std::make_unique<Reuse>(model_) : nullptr)
{
}

Stream::~Stream() = default;

audio::SoundModel Stream::soundModel() const
{
    return {model_->name(), inputs(), model_->profile(), hasState(), model_->pictures() != nullptr};
}

LaneScheduler Stream::lanes(bool isLive) const
{
    const int threads = ThreadPool::shared()->resolve(runner_.threads());
    LaneScheduler lanes = usesDevice_ && accelerator().device() != "cpu"
                              ? LaneScheduler::forDevice(threads, !hasState())
                              : LaneScheduler(threads, !hasState(), isLive);
    if (reuses())
        lanes.allowSideBySide(0);
    return lanes;
}

void Stream::forgetState()
{
    feedback_.reset();
    if (reuse_) {
        const std::scoped_lock lock(*reuse_);
        reuse_->forget();
    }
}

Stream::Lane &Stream::laneAt(int index)
{
    if (!lanes_.at(index))
        lanes_[index] = std::make_unique<Lane>(runner_);
    return *lanes_[index];
}

Domain Stream::inputDomain() const
{
    // A batch is put together in system memory.
    return beginsOnDevice_ && batchSize_ == 1 ? accelerator().domain() : nullptr;
}

void Stream::moveTo(const Domain &domain)
{
    const std::shared_ptr<const Accelerator> device = runner_.accelerator();
    if (const Domain own = device->domain(); !own || own == domain)
        return;
    std::ranges::fill(lanes_, nullptr);
    prepared_.reset();
    runner_ = runner_.movedTo(device->movedTo(domain));
}

std::shared_ptr<const PictureModel> Stream::completerOf(TypeList given) const
{
    auto pictures = given.size() == 1 && inputs().size() > 1 ? model_->pictures() : nullptr;
    return pictures && given[0].rank() == pictures->input().type.rank() ? pictures : nullptr;
}

std::vector<TensorType> Stream::arranged(TypeList given) const
{
    const auto pictures = completerOf(given);
    return pictures ? pictures->typesWith(given[0]) : reordered(given, order_);
}

std::vector<TensorType> Stream::complete(TypeList given) const
{
    return feedback_.complete(arranged(given));
}

std::vector<Tensor> Stream::complete(TensorList given) const
{
    const auto pictures = completerOf(typesOf(given));
    return feedback_.complete(pictures ? pictures->inputsWith(given[0]) : reordered(given, order_));
}

std::optional<std::string> Stream::chooseBatchSize(TypeList inputs, Layout layout)
{
    if (wantedBatchSize_ == 1)
        return std::nullopt;
    auto objection = hasState() ? "with feedback, each frame needs the one before"
                     : reuses() ? "with reuse, each frame needs the one before"
                                : model_->batchObjection(inputs, layout);
    batchSize_ = objection ? 1 : wantedBatchSize_;
    return objection;
}

Stream::Preparation Stream::prepare(const Feed &feed, const RunOptions &options)
{
    const Interruptible interruptible(options.stop);
    prepared_.reset();
    if (reuse_) {
        const std::scoped_lock lock(*reuse_);
        reuse_->restart(decoding_);
    }
    Preparation preparation;
    try {
        preparation = plan(feed, options.observer);
    } catch (const Error &) {
        // The state of pictures of another size, for one, is of no more use.
        if (!feedback_.reset())
            throw;
        preparation = plan(feed, options.observer);
    }
    prepared_ = feed;
    model_->catchUp();
    return preparation;
}

Stream::Preparation Stream::plan(const Feed &feed, const Observer &observer)
{
    // Their memory may be needed for the new shapes.
    std::fill(lanes_.begin() + 1, lanes_.end(), nullptr);
    const OnnxModel &onnx = model_->onnx();
    const bool givesState = feed.tensors.size() != inputs().size();
    order_ = feedOrder(givesState ? onnx.inputs() : inputs(), feed.tensors);
    layout_ = feed.layout;
    const std::vector<TensorType> given = typesOf(feed.tensors);
    if (!std::ranges::all_of(given, isConcrete, &TensorType::shape)) {
        const auto pictures = model_->pictures();
        if (layout_ != Layout::Quantised && (!pictures || given.size() > 1 || inputs().size() == 1))
            onnx.requireAccepts(feedback_.complete(reordered(given, order_)));
        return {.outputs = onnx.outputs(),
                .batchObjection =
                    pictures
                        ? chooseBatchSize(pictures->typesWith(pictures->usualType()), Layout::Model)
                        : std::nullopt};
    }

    feedback_.adaptTo(arranged(given));
    const std::vector<TensorType> all = complete(given);
    Runner &runner = laneAt(0).runner;
    const Job &job = runner.jobFor(all, layout_);
    const Plan &first = job.firstPlan();
    if (observer.beginPlan)
        observer.beginPlan(first);
    usesDevice_ = first.usesDevice() || job.dependsOnData();
    beginsOnDevice_ =
        first.usesDevice() && first.partitions().front().accelerator == runner_.accelerator();
    Preparation preparation{.outputs = withTypes(onnx.outputs(), job.outputTypes()),
                            .dependsOnData = job.dependsOnData(),
                            .warnings = job.warnings(),
                            .leavesDeviceUnused = accelerator().device() != "cpu" && !usesDevice_ &&
                                                  !first.partitions().empty()};
    // It has a branch for each sample rate, and a window fits only one of them.
    if (audio::isSilero(*model_->profile()))
        preparation.warnings.clear();
    runner.rest();
    preparation.batchObjection = chooseBatchSize(all, layout_);
    return preparation;
}

NamedTensors Stream::run(const NamedTensors &inputs, const RunOptions &options)
{
    Feed feed;
    std::vector<Tensor> tensors;
    for (const auto &[name, tensor] : inputs) {
        feed.tensors.push_back({name, tensor.type()});
        tensors.push_back(tensor);
    }
    if (prepared_ != feed)
        prepare(feed, {.stop = options.stop});
    PlainTensors frame(std::move(tensors));
    if (!run(std::array<FrameTensors *, 1>{&frame}, options).isFinished)
        throw Interrupted();
    NamedTensors outputs;
    for (const Tensor &output : frame.outputs())
        outputs.push_back({model_->onnx().outputs()[outputs.size()].name, output});
    return outputs;
}

Stream::Outcome Stream::run(std::span<FrameTensors *const> frames, const RunOptions &options)
{
    Outcome outcome;
    try {
        const MemoryQuota::InForce quota(model_->onnx().quota());
        // Crops of a new size are planned here.
        const Interruptible interruptible(options.stop);
        if (reuse_) {
            for (FrameTensors *const frame : frames)
                runReusing(*frame, options, outcome);
        } else {
            outcome.itemsInBatches = runPlainly(frames, options);
            outcome.computed = double(frames.size());
        }
        outcome.isFinished = true;
    } catch (const Interrupted &) {
        outcome = {};
    }
    laneAt(options.lane).runner.rest();
    model_->catchUp();
    return outcome;
}

int Stream::runPlainly(std::span<FrameTensors *const> frames, const RunOptions &options)
{
    std::vector<FrameTensors::Items> inputs(frames.size());
    std::ranges::transform(frames, inputs.begin(), &FrameTensors::inputs);
    const auto batched = options.batch ? joinBatch(inputs, options) : std::vector<BatchItem>();
    std::span<const BatchItem> rest = batched;
    for (size_t i = 0; i < frames.size(); ++i) {
        withInputs(*frames[i], inputs[i], [&](const FrameTensors::Items &given) {
            runFrame(*frames[i], given, rest, options);
        });
        rest = rest.subspan(std::min(inputs[i].size(), rest.size()));
    }
    return int(std::ranges::count_if(batched,
                                     [](const BatchItem &item) { return !item.outputs.empty(); }));
}

PictureJob Stream::jobFor(const TensorType &picture, const RunOptions &options)
{
    return {laneAt(options.lane).runner.jobFor(complete({&picture, 1}), layout_),
            [this](const Tensor &given) { return complete({&given, 1}); }, options.stop,
            options.observer};
}

Keeping Stream::foreseeReuse(const TensorType &picture, const ImageFormat &format)
{
    const Keeping keeping = View::foresee(jobFor(picture, {}), picture, format);
    laneAt(0).runner.rest();
    return keeping;
}

void Stream::runReusing(FrameTensors &frame, const RunOptions &options, Outcome &outcome)
{
    std::optional<double> share;
    if (const std::scoped_lock lock(*reuse_); !reuse_->takeRest(frame)) {
        if (const std::optional<Scene> scene = frame.scene()) {
            share = reuse_->run(
                *scene, frame, [&](const TensorType &picture) { return jobFor(picture, options); });
        } else {
            withInputs(frame, frame.inputs(), [&](const FrameTensors::Items &given) {
                share = reuse_->runUnlessCopy(given, frame,
                                              [&] { return runFrame(frame, given, {}, options); });
            });
        }
        outcome.independentRuns = reuse_->restLeft();
        outcome.shortage = reuse_->takeShortage();
    }
    if (!share)
        runPlainly(std::array{&frame}, options);
    outcome.computed += share.value_or(1);
}

std::vector<BatchItem> Stream::joinBatch(std::span<const FrameTensors::Items> frames,
                                         const RunOptions &options)
{
    std::vector<BatchItem> items;
    try {
        for (const FrameTensors::Items &frame : frames) {
            for (const std::vector<Tensor> &given : frame) {
                std::vector<Tensor> tensors = complete(given);
                std::ranges::transform(tensors, tensors.begin(), &Tensor::onHost);
                items.push_back({std::move(tensors), layout_});
            }
        }
    } catch (const DeviceFailure &) {
        items.clear(); // Each is made again when it runs alone.
    }
    options.batch->join(items, laneAt(options.lane).runner, options.stop);
    return items;
}

FrameTensors::Items Stream::runFrame(FrameTensors &frame, const FrameTensors::Items &inputs,
                                     std::span<const BatchItem> batched, const RunOptions &options)
{
    FrameTensors::ItemTypes types;
    // State changes shape from item to item, and a batch has its outputs already.
    for (size_t i = 0; i < inputs.size() && !hasState() && batched.empty(); ++i) {
        const Job &job = laneAt(options.lane).runner.jobFor(complete(typesOf(inputs[i])), layout_);
        if (job.dependsOnData())
            break;
        types.push_back(job.outputTypes());
    }
    if (types.size() == inputs.size()) {
        FrameTensors::Items room = frame.roomFor(types);
        runInPlace(inputs, room, options);
        return room;
    }

    FrameTensors::Items outputs;
    for (size_t i = 0; i < inputs.size(); ++i) {
        const bool hasRun = !batched.empty() && !batched[i].outputs.empty();
        outputs.push_back(hasRun ? batched[i].outputs : runAlone(inputs[i], options));
    }
    return deliver(outputs, frame);
}

void Stream::runInPlace(const FrameTensors::Items &inputs, const FrameTensors::Items &outputs,
                        const RunOptions &options)
{
    Lane &lane = laneAt(options.lane);
    for (size_t i = 0; i < inputs.size(); ++i) {
        const std::vector<Tensor> all = complete(lane.inputs.read(inputs[i]));
        const std::vector<Tensor> written = lane.outputs.usable(outputs[i]);
        if (!lane.runner.jobFor(typesOf(all), layout_)
                 .runInto(all, written, options.stop, options.observer))
            throw Interrupted();
        copyValues(written, outputs[i]);
    }
}

std::vector<Tensor> Stream::runAlone(TensorList inputs, const RunOptions &options)
{
    // Not the lane's staging, since an output may share an input's memory.
    const std::vector<Tensor> all = complete(Staging().read(inputs));
    auto outputs = laneAt(options.lane)
                       .runner.jobFor(typesOf(all), layout_)
                       .run(all, options.stop, options.observer);
    if (!outputs)
        throw Interrupted();
    feedback_.keep(*outputs);
    return std::move(*outputs);
}

} // namespace onnxinfer
