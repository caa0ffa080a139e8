#include "gst/elements/onnxinfer/inference.h"

#include "engine/onnx/input_steps.h"
#include "gst/memory/device_tensors.h"

namespace onnxinfer::gst {
namespace {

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

FrameTensors::Items tensorsOf(std::span<const Item> items, const auto &tensorAt)
{
    FrameTensors::Items tensors(items.size());
    for (size_t i = 0; i < items.size(); ++i)
        std::ranges::transform(items[i].slots, std::back_inserter(tensors[i]), tensorAt);
    return tensors;
}

} // namespace

/// A buffer of inputs, and the buffer of outputs that comes of it.
class Inference::BufferTensors final : public FrameTensors {
public:
    BufferTensors(Inference &inference, BufferPtr input, int lane)
        : inference_(inference), lane_(lane), input_(std::move(input)),
          given_(readPayload(input_.get(), {})), isPart_(given_.isPart)
    {
    }

    std::optional<Scene> scene() override
    {
        const auto isTurned = [](const Item &item) { return item.turned.has_value(); };
        if (!given_.recipe || std::ranges::any_of(given_.items, isTurned))
            return std::nullopt;
        const SourceFrame &source = *given_.source;
        try {
            frame_ = mappable(source.placed());
        } catch (const DeviceFailure &) {
            return std::nullopt; // The run will meet the failure too, and report it.
        }
        Scene scene{mappedFrame_.emplace(source.info, frame_.get(), GST_MAP_READ).pixels()};
        scene.identity = given_.source;
        if (const GstClockTime time = GST_BUFFER_PTS(source.buffer.get());
            GST_CLOCK_TIME_IS_VALID(time))
            scene.time = std::chrono::nanoseconds(time);
        for (Item &item : given_.items) {
            const vision::Crop crop = cropOf(item, source, *given_.recipe);
            item.mapping = mappingOf(crop, scene.frame, source);
            scene.items.push_back({crop, item.slots[0].type, item.objectId.has_value()});
        }
        return scene;
    }

    bool isPart() const override { return isPart_; }

    Items inputs() override
    {
        const auto isCrop = [](const Item &item) { return item.objectId || item.isTile; };
        require(
            !inference_.stream_.hasState() || std::ranges::none_of(given_.items, isCrop),
            "feedback follows a stream, not the objects in it or its tiles; set region=frame on "
            "tensorconvert, or leave feedback out");
        return read(given_.isDeferred ? inference_.convert(given_, lane_) : std::move(input_));
    }

    std::optional<Items> remakeInputs() override
    {
        if (!given_.recipe)
            return std::nullopt;
        return read(FrameConverter().convert(given_.source, regionsOf(given_), *given_.recipe));
    }

    Items roomFor(const ItemTypes &outputs) override
    {
        results_ = given_.items;
        size_t size = 0;
        for (size_t i = 0; i < outputs.size(); ++i)
            results_[i].slots = appendSlots(outputs[i], size);
        mappedOutput_.reset();
        output_ = inference_.acquire(size);
        const MappedBuffer &mapped = mappedOutput_.emplace(output_.get(), GST_MAP_WRITE);
        return tensorsOf(results_, [&](const Slot &slot) { return tensorIn(mapped, slot); });
    }

    BufferPtr finish()
    {
        mappedOutput_.reset();
        const ModelAnnouncement &model = inference_.announcement_;
        for (Item &item : results_) {
            if (model.inputWidth > 0 && given_.source && !given_.source->window && !given_.recipe)
                rescale(item.mapping, model.inputWidth, model.inputHeight);
        }
        gst_buffer_copy_into(output_.get(), input_.get(), GST_BUFFER_COPY_METADATA, 0, -1);
        attachPayload(output_.get(), {.items = std::move(results_), .source = given_.source});
        return std::move(output_);
    }

private:
    Items read(BufferPtr input)
    {
        mappedInput_.reset();
        input_ = std::move(input);
        given_ = readPayload(input_.get(), {});
        if (const DeviceTensors onDevice = deviceTensorsOf(input_.get()))
            return tensorsOf(given_.items, [&](const Slot &slot) {
                return Tensor::onDevice(slot.type, onDevice(slot.offset));
            });
        const MappedBuffer &mapped = mappedInput_.emplace(input_.get(), GST_MAP_READ);
        return tensorsOf(given_.items, [&](const Slot &slot) { return tensorIn(mapped, slot); });
    }

    Inference &inference_;
    int lane_;
    BufferPtr input_;
    Payload given_;
    bool isPart_;
    std::optional<MappedBuffer> mappedInput_;
    BufferPtr frame_;
    std::optional<MappedFrame> mappedFrame_;
    BufferPtr output_;
    std::vector<Item> results_;
    std::optional<MappedBuffer> mappedOutput_;
};

Inference::Inference(const std::shared_ptr<const Model> &model)
    : stream_(model, model->settings().inForce<int>("batch-size"),
              model->settings().inForce<bool>("reuse")),
      pictureModel_(model->pictures()),
      announcement_{.name = model->name(),
                    .profile =
                        pictureModel_ ? pictureModel_->description().profile : model->profile()},
      promisedLatency_(std::chrono::milliseconds(model->settings().inForce<int>("max-latency-ms"))),
      batchTimeout_(std::chrono::milliseconds(model->settings().inForce<int>("batch-timeout-ms")))
{
}

CapsPtr Inference::inputCaps() const
{
    CapsPtr caps(gst_caps_new_empty());
    const auto offer = [&](CapsPtr more) { gst_caps_append(caps.get(), more.release()); };
    const Accelerator::Traits traits = stream_.accelerator().traits();
    if (const auto steps = importer::findInputSteps(model().onnx().source());
        steps && traits.takesQuantisedInput && pictureModel_) {
        TensorInfo bytes = pictureModel_->input();
        bytes.type.element = DataType::UInt8;
        offer(withSteps(makeTensorCaps({&bytes, 1}, Layout::Quantised), *steps));
    }
    // A layout holds for all inputs, and the state comes in the model's own. So must what a
    // vendor's compiler gets, to be what `onnxinfer export` writes.
    if (pictureModel_ && pictureModel_->image().canBeChannelsLast() && !stream_.hasState() &&
        !traits.takesQdq)
        offer(makeTensorCaps({&pictureModel_->input(), 1}, Layout::ChannelsLast));
    if (pictureModel_ && stream_.inputs().size() > 1)
        offer(makeTensorCaps({&pictureModel_->input(), 1}, Layout::Model));
    offer(makeTensorCaps(stream_.inputs(), Layout::Model));

    // A free axis does not intersect with a length.
    CapsPtr anyShape = makeTensorCaps(stream_.inputs(), Layout::Model);
    gst_structure_remove_field(gst_caps_get_structure(anyShape.get(), 0), "shapes");
    offer(std::move(anyShape));
    offer(anyTensorCaps());
    return caps;
}

Pacing Inference::pacing(bool live) const
{
    return {.lanes = stream_.lanes(live),
            .batchSize = stream_.batchSize(),
            .batchTimeout = stream_.batchSize() > 1 ? batchTimeout_ : Clock::duration(),
            .isLive = live};
}

std::vector<TensorInfo> Inference::prepare(const Feed &feed, const std::stop_token &stop)
{
    Stream::Preparation prepared = stream_.prepare(feed, {.stop = stop});
    announcement_ = {.name = announcement_.name, .profile = announcement_.profile};
    if (pictureModel_ && feed.tensors.size() == 1 && isConcrete(feed.tensors[0].type.shape)) {
        const ImageFormat picture = pictureModel_->image().formatOf(feed.tensors[0].type.shape);
        announcement_.inputWidth = picture.width;
        announcement_.inputHeight = picture.height;
    }
    if (prepared.dependsOnData)
        announcement_.sizedByData = typesOf(prepared.outputs);

    warnings_.clear();
    for (const std::string &problem : prepared.warnings)
        warnings_.push_back({ONNX_INFER_WARNING_MODEL, problem});
    if (prepared.leavesDeviceUnused)
        warnings_.push_back({ONNX_INFER_WARNING_DEVICE_UNUSED,
                             fmt::format("the {} takes no part of the model, so it runs on the "
                                         "CPU; 'onnxinfer check' with the same device says why",
                                         stream_.accelerator().device())});
    if (model().settings().inForce<bool>("reuse") && !stream_.reuses())
        warnings_.push_back({ONNX_INFER_WARNING_REUSE_UNUSED,
                             fmt::format("reuse has no effect on the model '{}': with feedback, "
                                         "each frame changes its state",
                                         model().file().string())});
    if (prepared.batchObjection)
        warnings_.push_back({ONNX_INFER_WARNING_BATCH_UNUSED,
                             fmt::format("batch-size has no effect on the model '{}': {}",
                                         model().file().string(), *prepared.batchObjection)});
    return std::move(prepared.outputs);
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

void Inference::warm(const Feed &feed, BufferPtr sample)
{
    prepare(feed);
    std::vector<BufferPtr> inputs;
    inputs.push_back(std::move(sample));
    run(std::move(inputs), {});
    stream_.forgetState();
}

BufferPtr Inference::acquire(size_t size)
{
    const std::scoped_lock lock(poolMutex_);
    return pool_.acquire(size);
}

BufferPtr Inference::convert(const Payload &deferred, int lane)
{
    if (!converters_[lane])
        converters_[lane] = std::make_unique<FrameConverter>();
    FrameConverter &converter = *converters_[lane];
    try {
        converter.use(stream_.inputDomain(), true);
    } catch (const DeviceFailure &) {
        converter.use(nullptr, false); // The run will meet the failure too, and report it.
    }
    return converter.convert(deferred.source, regionsOf(deferred), *deferred.recipe);
}

Inference::Results Inference::run(std::vector<BufferPtr> inputs, const RunOptions &options)
{
    std::deque<BufferTensors> buffers;
    std::vector<FrameTensors *> frames;
    frames.reserve(inputs.size());
    for (BufferPtr &input : inputs)
        frames.push_back(&buffers.emplace_back(*this, std::move(input), options.lane));
    const Stream::Outcome outcome = stream_.run(frames, options);
    if (!outcome.isFinished)
        return {};
    Results results{.outcome = outcome};
    for (BufferTensors &buffer : buffers)
        results.buffers.push_back(buffer.finish());
    return results;
}

} // namespace onnxinfer::gst
