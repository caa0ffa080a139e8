#include "gst/elements/onnxinfer/inference.h"

#include "engine/base/interruption.h"
#include "engine/onnx/input_steps.h"
#include "engine/runtime/thread_pool.h"

#include <numeric>

namespace onnxinfer::gst {
namespace {

/// Tensors go to inputs by name if the names are the model's own, and by position otherwise.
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
            "the caps name {}, but the model takes {}; give all of its names, or its tensors in "
            "its own order",
            toString(given), toString(inputs));
    }
    return order;
}

template <typename Range>
auto reordered(const Range &values, std::span<const size_t> order)
{
    require(values.size() == order.size(), "a buffer holds {} tensors, but its caps name {}",
            values.size(), order.size());
    std::vector<typename Range::value_type> result(order.size());
    std::ranges::transform(order, result.begin(), [&](size_t i) { return values[i]; });
    return result;
}

/// Keeps a mapping true when an earlier model has changed the picture's size.
void rescale(vision::Mapping &mapping, int width, int height)
{
    const float x = float(mapping.inputWidth) / float(width);
    const float y = float(mapping.inputHeight) / float(height);
    vision::Affine &to = mapping.toFrame;
    to = {to.xx * x, to.xy * y, to.x0, to.yx * x, to.yy * y, to.y0};
    mapping.inputWidth = width;
    mapping.inputHeight = height;
}

} // namespace

Inference::Inference(std::unique_ptr<const SharedModel> shared)
    : shared_(std::move(shared)), runner_(shared_->runner()),
      feedback_(model(), shared_->settings().text("feedback").value_or("")),
      announcement_{.name = shared_->settings().text("model-name").value_or(model().name()),
                    .profile = shared_->profile()},
      promisedLatency_(
          std::chrono::milliseconds(shared_->settings().inForce<int>("max-latency-ms"))),
      batchTimeout_(
          std::chrono::milliseconds(shared_->settings().inForce<int>("batch-timeout-ms"))),
      wantedBatchSize_(shared_->settings().inForce<int>("batch-size")), batchSize_(wantedBatchSize_)
{
    if (auto pictures = PictureModel::of(model(), feedback_, shared_->profile())) {
        pictureModel_ = std::make_shared<const PictureModel>(
            pictures->withTrial(runner_.sharedModel(), shared_->settings()));
        announcement_.profile = pictureModel_->description().profile;
    }
}

CapsPtr Inference::inputCaps() const
{
    CapsPtr caps(gst_caps_new_empty());
    const auto offer = [&](CapsPtr more) { gst_caps_append(caps.get(), more.release()); };
    const Accelerator::Traits traits = runner_.accelerator()->traits();
    if (const auto steps = importer::findInputSteps(model().source());
        steps && traits.takesQuantisedInput && pictureModel_) {
        TensorInfo bytes = pictureModel_->input();
        bytes.type.element = DataType::UInt8;
        offer(withSteps(makeTensorCaps({&bytes, 1}, Layout::Quantised), *steps));
    }
    // A layout holds for all inputs, and the state comes in the model's own. So must what a
    // vendor's compiler gets, to be what `onnxinfer export` writes.
    if (pictureModel_ && pictureModel_->image().canBeChannelsLast() && feedback_.isEmpty() &&
        !traits.takesQdq)
        offer(makeTensorCaps({&pictureModel_->input(), 1}, Layout::ChannelsLast));
    if (pictureModel_ && streamInputs().size() > 1)
        offer(makeTensorCaps({&pictureModel_->input(), 1}, Layout::Model));
    offer(makeTensorCaps(streamInputs(), Layout::Model));

    // A free axis does not intersect with a length.
    CapsPtr anyShape = makeTensorCaps(streamInputs(), Layout::Model);
    gst_structure_remove_field(gst_caps_get_structure(anyShape.get(), 0), "shapes");
    offer(std::move(anyShape));
    offer(anyTensorCaps());
    return caps;
}

Gpu Inference::inputGpu() const
{
    // A batch is put together in system memory.
    return beginsOnDevice_ && batchSize_ == 1 ? gpuOf(*runner_.accelerator()) : nullptr;
}

const char *Inference::inputMemory() const
{
    if (beginsOnDevice_ && batchSize_ == 1 && runner_.accelerator()->traits().mapsSharedMemory)
        return kSharedTensorFeature;
    return inputGpu() ? kVulkanTensorFeature : nullptr;
}

void Inference::moveTo(const Gpu &device)
{
    const std::shared_ptr<const Accelerator> accelerator = runner_.accelerator();
    if (const Gpu own = gpuOf(*accelerator); !own || own == device)
        return;
    std::ranges::fill(lanes_, nullptr);
    runner_ = movedTo(runner_, *accelerator, device);
}

Pacing Inference::pacing(bool live) const
{
    const int threads = ThreadPool::shared()->resolve(runner_.threads());
    const bool isOnDevice = usesDevice_ && runner_.accelerator()->device() != "cpu";
    return {.lanes = isOnDevice ? LaneScheduler::forDevice(threads, feedback_.isEmpty())
                                : LaneScheduler(threads, feedback_.isEmpty(), live),
            .batchSize = batchSize_,
            .batchTimeout = batchSize_ > 1 ? batchTimeout_ : Clock::duration(),
            .isLive = live};
}

Inference::Lane &Inference::laneAt(int index)
{
    if (!lanes_[index])
        lanes_[index] = std::make_unique<Lane>(runner_);
    return *lanes_[index];
}

BufferPtr Inference::acquire(size_t size)
{
    const std::scoped_lock lock(poolMutex_);
    return pool_.acquire(size);
}

bool Inference::tryPrepare(const Feed &feed)
{
    try {
        prepare(feed);
        return true;
    } catch (const Error &) {
        return false;
    }
}

std::vector<TensorType> Inference::arranged(TypeList given) const
{
    const bool isPicture =
        pictureModel_ && given.size() == 1 && given[0].rank() == pictureModel_->input().type.rank();
    return isPicture ? pictureModel_->typesWith(given[0]) : reordered(given, order_);
}

std::vector<Tensor> Inference::arranged(TensorList given) const
{
    return pictureModel_ && given.size() == 1 ? pictureModel_->inputsWith(given[0])
                                              : reordered(given, order_);
}

void Inference::chooseBatchSize(TypeList inputs, Layout layout)
{
    if (wantedBatchSize_ == 1)
        return;
    const auto objection = feedback_.isEmpty() ? shared_->batchObjection(inputs, layout)
                                               : "with feedback, each frame needs the one before";
    batchSize_ = objection ? 1 : wantedBatchSize_;
    if (objection)
        warnings_.push_back({ONNX_INFER_WARNING_BATCH_UNUSED,
                             fmt::format("batch-size has no effect on the model '{}': {}",
                                         shared_->file().string(), *objection)});
}

std::vector<TensorInfo> Inference::prepare(const Feed &feed)
{
    std::vector<TensorInfo> outputs = plan(feed);
    shared_->catchUp();
    return outputs;
}

void Inference::warm(const Feed &feed, BufferPtr sample)
{
    prepare(feed);
    std::vector<BufferPtr> inputs;
    inputs.push_back(std::move(sample));
    run(std::move(inputs), 0, nullptr, Interruptible::token());
    forgetState();
}

std::vector<TensorInfo> Inference::plan(const Feed &feed)
{
    // Their memory may be needed for the new shapes.
    std::fill(lanes_.begin() + 1, lanes_.end(), nullptr);
    const bool givesState = feed.tensors.size() != streamInputs().size();
    order_ = feedOrder(givesState ? model().inputs() : streamInputs(), feed.tensors);
    announcement_ = {.name = announcement_.name, .profile = announcement_.profile};
    const std::vector<TensorType> given = typesOf(feed.tensors);
    if (!std::ranges::all_of(given, isConcrete, &TensorType::shape)) {
        if (feed.layout != Layout::Quantised &&
            (!pictureModel_ || given.size() > 1 || streamInputs().size() == 1))
            model().requireAccepts(feedback_.complete(reordered(given, order_)));
        warnings_.clear();
        if (pictureModel_) {
            const vision::ModelDescription &usual = pictureModel_->description();
            chooseBatchSize(pictureModel_->typesWith({pictureModel_->input().type.element,
                                                      pictureModel_->image().shapeFor(
                                                          usual.inputWidth, usual.inputHeight)}),
                            Layout::Model);
        }
        return model().outputs();
    }
    feedback_.adaptTo(arranged(given));
    try {
        const std::vector<TensorType> inputs = feedback_.complete(arranged(given));
        Runner &runner = laneAt(0).runner;
        const Job &job = runner.jobFor(inputs, feed.layout);
        if (pictureModel_ && given.size() == 1) {
            const ImageFormat picture = pictureModel_->image().formatOf(given[0].shape);
            announcement_.inputWidth = picture.width;
            announcement_.inputHeight = picture.height;
        }
        if (job.dependsOnData())
            announcement_.sizedByData = job.outputTypes();
        warnings_.clear();
        for (const std::string &problem : job.warnings())
            warnings_.push_back({ONNX_INFER_WARNING_MODEL, problem});
        const Plan &plan = job.firstPlan();
        usesDevice_ = plan.usesDevice() || job.dependsOnData();
        beginsOnDevice_ =
            plan.usesDevice() && plan.partitions().front().accelerator == runner_.accelerator();
        if (const std::string_view device = runner_.accelerator()->device();
            device != "cpu" && !usesDevice_ && !plan.partitions().empty())
            warnings_.push_back({ONNX_INFER_WARNING_DEVICE_UNUSED,
                                 fmt::format("the {} takes no part of the model, so it runs on the "
                                             "CPU; 'onnxinfer check' with the same device says why",
                                             device)});
        std::vector<TensorInfo> outputs = withTypes(model().outputs(), job.outputTypes());
        runner.rest();
        chooseBatchSize(inputs, feed.layout);
        return outputs;
    } catch (const Error &) {
        // The state of pictures of another size, for one, is of no more use.
        if (feedback_.reset())
            return plan(feed);
        throw;
    }
}

std::vector<TensorType> Inference::inputsOf(const Item &item) const
{
    return feedback_.complete(arranged(item.types()));
}

BufferPtr Inference::runInPlace(Lane &lane, const InputBuffer &from, const Payload &given,
                                std::vector<Item> &items, const std::stop_token &stop)
{
    size_t size = 0;
    for (Item &item : items)
        item.slots =
            appendSlots(lane.runner.jobFor(inputsOf(item), given.layout).outputTypes(), size);
    BufferPtr output = acquire(size);
    const MappedBuffer to(output.get(), GST_MAP_WRITE);
    for (size_t i = 0; i < items.size(); ++i) {
        if (!lane.runner.jobFor(inputsOf(given.items[i]), given.layout)
                 .runInto(arranged(from.read(given.items[i], lane.inputs)),
                          lane.outputs.prepare(to, items[i]), stop))
            return nullptr;
        lane.outputs.commit(to, items[i]);
    }
    return output;
}

BufferPtr Inference::runAndCopy(Lane &lane, const InputBuffer &from, const Payload &given,
                                std::span<const BatchItem> batched, std::vector<Item> &items,
                                const std::stop_token &stop)
{
    lane.gathered.clear();
    for (size_t i = 0; i < items.size(); ++i) {
        Item &item = items[i];
        require(feedback_.isEmpty() || !item.objectId,
                "feedback follows a stream, not the objects in it; set region=frame on "
                "tensorconvert, or leave feedback out");
        const auto inputs = feedback_.complete(arranged(from.read(item, lane.inputs)));
        const auto outputs =
            !batched.empty() && !batched[i].outputs.empty()
                ? batched[i].outputs
                : lane.runner.jobFor(inputsOf(item), given.layout).run(inputs, stop);
        if (!outputs)
            return nullptr;
        size_t size = lane.gathered.size();
        item.slots = appendSlots(typesOf(*outputs), size);
        for (const Tensor &tensor : *outputs)
            lane.gathered.insert(lane.gathered.end(), tensor.bytes(),
                                 tensor.bytes() + tensor.byteSize());
        feedback_.keep(*outputs);
    }
    BufferPtr output = acquire(lane.gathered.size());
    if (!lane.gathered.empty())
        gst_buffer_fill(output.get(), 0, lane.gathered.data(), lane.gathered.size());
    return output;
}

BufferPtr Inference::converted(BufferPtr input, Lane &lane) const
{
    const Payload payload = readPayload(input.get(), {});
    if (!payload.isDeferred)
        return input;
    try {
        const char *feature = inputMemory();
        if (const std::string_view memory = feature ? feature : "";
            std::exchange(lane.memory, memory) != memory) {
            if (memory == kSharedTensorFeature)
                lane.converter.useSharedMemory();
            else
                lane.converter.use(inputGpu(), true);
        }
    } catch (const DeviceFailure &) {
        lane.converter.use(nullptr, false); // The run will meet the failure too, and report it.
    }
    return lane.converter.convert(payload.source, regionsOf(payload), *payload.recipe);
}

std::vector<BatchItem> Inference::runBatch(std::span<const BufferPtr> inputs, Lane &lane,
                                           Batch::Member &member, const std::stop_token &stop) const
{
    std::deque<InputBuffer> mapped;
    std::vector<BatchItem> items;
    try {
        for (const BufferPtr &input : inputs) {
            const Payload payload = readPayload(input.get(), {});
            const InputBuffer &from = mapped.emplace_back(input.get());
            for (const Item &item : payload.items) {
                Staging own;
                std::vector<Tensor> tensors = arranged(from.read(item, own));
                std::ranges::transform(tensors, tensors.begin(), &Tensor::onHost);
                items.push_back({std::move(tensors), payload.layout});
            }
        }
    } catch (const DeviceFailure &) {
        items.clear(); // Each is made again when it runs alone.
    }
    member.join(items, lane.runner, stop);
    return items;
}

Inference::Results Inference::run(std::vector<BufferPtr> inputs, int index, Batch::Member *member,
                                  const std::stop_token &stop)
{
    Results results = runInLane(std::move(inputs), laneAt(index), member, stop);
    shared_->catchUp();
    return results;
}

Inference::Results Inference::runInLane(std::vector<BufferPtr> inputs, Lane &lane,
                                        Batch::Member *member, const std::stop_token &stop)
try {
    const MemoryQuota::InForce quota(model().quota());
    // Crops of a new size are planned here.
    const Interruptible interruptible(stop);
    for (BufferPtr &input : inputs)
        input = converted(std::move(input), lane);
    const auto batched = member ? runBatch(inputs, lane, *member, stop) : std::vector<BatchItem>();

    Results results;
    results.itemsInBatches = int(std::ranges::count_if(
        batched, [](const BatchItem &item) { return !item.outputs.empty(); }));
    std::span<const BatchItem> rest = batched;
    for (const BufferPtr &input : inputs) {
        const Payload given = readPayload(input.get(), {});
        BufferPtr output;
        try {
            output = runRest(input.get(), rest, lane, stop);
        } catch (const DeviceFailure &) {
            // If the device was the model's, its session has turned to the CPU already.
            if (!given.recipe)
                throw;
            const BufferPtr rebuilt =
                FrameConverter().convert(given.source, regionsOf(given), *given.recipe);
            output = runRest(rebuilt.get(), rest, lane, stop);
        }
        lane.runner.rest();
        if (!output)
            return {};
        results.buffers.push_back(std::move(output));
        rest = rest.subspan(std::min(given.items.size(), rest.size()));
    }
    return results;
} catch (const Interrupted &) {
    return {};
}

BufferPtr Inference::runRest(GstBuffer *input, std::span<const BatchItem> batched, Lane &lane,
                             const std::stop_token &stop)
{
    const Payload given = readPayload(input, {});
    Payload result{.items = given.items, .source = given.source};
    for (Item &item : result.items) {
        if (announcement_.inputWidth > 0 && given.source && !given.recipe)
            rescale(item.mapping, announcement_.inputWidth, announcement_.inputHeight);
    }

    const bool isForeseen =
        feedback_.isEmpty() && batched.empty() &&
        std::ranges::none_of(given.items, [&](const Item &item) {
            return lane.runner.jobFor(inputsOf(item), given.layout).dependsOnData();
        });
    const InputBuffer from(input);
    BufferPtr output = isForeseen ? runInPlace(lane, from, given, result.items, stop)
                                  : runAndCopy(lane, from, given, batched, result.items, stop);
    if (!output)
        return nullptr;
    gst_buffer_copy_into(output.get(), input, GST_BUFFER_COPY_METADATA, 0, -1);
    attachPayload(output.get(), std::move(result));
    return output;
}

} // namespace onnxinfer::gst
