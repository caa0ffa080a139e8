// onnxinfer: runs a model on tensors.
//
//   ... ! tensorconvert ! onnxinfer model=m.onnx ! tensordecode ! ...
#include "engine/base/interruption.h"
#include "engine/onnx/input_steps.h"
#include "gst/core/caps_features.h"
#include "gst/elements.h"
#include "gst/inference/infer_properties.h"
#include "gst/inference/infer_stats.h"
#include "gst/inference/inference.h"
#include "gst/inference/work_queue.h"
#include "gst/link/frame_converter.h"
#include "gst/link/relay.h"
#include "gst/link/settings_query.h"

namespace onnxinfer::gst {
namespace {

/// What to do on tensorconvert about a picture that the model has refused.
std::string_view pictureAdvice(const Inference &inference, const Feed &feed)
{
    const auto &model = inference.pictureModel();
    if (!model)
        return "";
    if (feed.tensors.size() != 1 || feed.tensors[0].type.element != model->input().type.element ||
        !fits(feed.tensors[0].type.shape, model->input().type.shape))
        return "\nGive each model a tensorconvert of its own, with no shapes set between them";
    return model->image().hasFreeSize()
               ? "\nMany models need a size that is a multiple of 32 or 64; set "
                 "width and height on tensorconvert"
               : "";
}

bool canFollow(const Gpu &frames, const Gpu &own)
{
    return frames && own && canStandIn(*frames, *own);
}

class OnnxInfer : public Element {
public:
    explicit OnnxInfer(GstElement *element) : Element(element)
    {
        GST_PAD_SET_ACCEPT_TEMPLATE(sinkPad());
    }

private:
    struct Stream {
        CapsPtr caps;
        TensorCaps input;
        /// What the model is prepared for and downstream has been told about.
        std::optional<Feed> announced;
        /// What downstream has been told. Also for the task that pushes, unless that is drained.
        std::vector<TensorInfo> outputs;
        /// Upstream may still be making tensors for an earlier model.
        bool swapped = false;
        FrameConverter converter;
    };

    void open() override
    {
        stats_.reset();
        if (!modelFile().empty())
            start();
    }

    void start() override
    {
        stream_ = std::make_unique<Stream>();
        if (properties().takeChanged() || !inference_) {
            use(nullptr);
            use(load(modelFile()));
        }
        inference_->forgetState();
    }

    void stop() override
    {
        stream_.reset();
        const std::scoped_lock lock(offerMutex_);
        framesGpu_.reset();
    }

    void close() override { use(nullptr); }
    void activateSource(bool active) override { queue_.activate(active); }

    GstFlowReturn chain(BufferPtr buffer) override
    {
        if (!stream_->caps)
            setInputCaps(anyTensorCaps().get());
        Payload payload = payloadOf(buffer.get());
        if (properties().takeChanged() && !swapModel(payload))
            return GST_FLOW_FLUSHING;
        if (!followFrames())
            return GST_FLOW_FLUSHING;
        // After a fallback, the threads too are shared out anew.
        if (reviseOffer())
            stream_->announced.reset();

        Feed feed = feedOf(payload);
        if (stream_->swapped && isForAnotherModel(payload)) {
            const auto [source, input] = reconsidered(*payload.source, *inference_);
            buffer = stream_->converter.convert(source, regionsOf(payload), input);
            feed = {{input.tensor}, input.layout};
        } else if (!payload.source) {
            buffer = makeWritable(std::move(buffer));
            attachPayload(buffer.get(), payload);
        }
        const bool isEmpty = payload.items.empty();
        // The frame must not be held here while it is pushed on.
        payload = {};

        if (stream_->announced != feed && !announce(feed))
            return GST_FLOW_FLUSHING;
        return queue_.submit(std::move(buffer), isEmpty);
    }

    bool sinkEvent(EventPtr event) override
    {
        if (GST_EVENT_TYPE(event.get()) == GST_EVENT_CAPS)
            return takeCaps(capsOf(event.get()));
        // A source may have no caps, but ours must come before the segment.
        if (GST_EVENT_TYPE(event.get()) == GST_EVENT_SEGMENT && !stream_->caps &&
            gst_caps_is_any(CapsPtr(gst_pad_peer_query_caps(sinkPad(), nullptr)).get()) &&
            !takeCaps(anyTensorCaps().get()))
            return false;
        // An earlier model's announcement gives way to ours.
        if (parseModelEvent(event.get()))
            return true;
        const GstEventType type = GST_EVENT_TYPE(event.get());
        const bool forwarded = queue_.forward(std::move(event));
        if (type == GST_EVENT_FLUSH_STOP || type == GST_EVENT_STREAM_START) {
            queue_.awaitWorkers();
            inference_->forgetState();
        }
        return forwarded;
    }

    bool srcEvent(EventPtr event) override
    {
        if (GST_EVENT_TYPE(event.get()) == GST_EVENT_RECONFIGURE)
            queue_.relinked();
        return Element::srcEvent(std::move(event));
    }

    bool srcQuery(GstQuery *query) override
    {
        if (!isModelDescriptionQuery(query))
            return Element::srcQuery(query);
        const std::scoped_lock lock(offerMutex_);
        if (pictureModel_)
            answerModelDescription(query, pictureModel_->description());
        return pictureModel_ != nullptr;
    }

    bool sinkQuery(GstQuery *query) override
    {
        if (isSerialized(query) && !queue_.drain())
            return false;
        if (isModelSettingsQuery(query)) {
            std::unique_lock lock(offerMutex_);
            const auto model = pictureModel_;
            lock.unlock();
            answerModelSettings(query, model ? model->settingsFor(queryDecoder(srcPad()))
                                             : vision::ModelSettings());
            return true;
        }
        if (isInputGpuQuery(query)) {
            answerInputGpu(query, chooseInputGpu(gpuOfFrames(query)));
            return true;
        }
        // The decoder beyond this element is not the earlier model's.
        if (isDecoderQuery(query))
            return false;
        switch (GST_QUERY_TYPE(query)) {
        case GST_QUERY_CAPS: {
            const std::scoped_lock lock(offerMutex_);
            answerCapsQuery(query, sinkCaps_.get());
            return true;
        }
        case GST_QUERY_ALLOCATION: {
            gboolean needPool = FALSE;
            gst_query_parse_allocation(query, nullptr, &needPool);
            FrameDemands demands = queryFrameDemands(srcPad(), needPool);
            demands.held += queue_.capacity();
            answerFrameDemands(query, demands);
            return true;
        }
        default: return Element::sinkQuery(query);
        }
    }

    void readProperty(std::string_view /*name*/, GValue *value) override
    {
        g_value_take_boxed(value, stats_.toStructure());
    }

    std::string modelFile() { return properties().get<std::string>("model").value_or(""); }

    std::unique_ptr<Inference> load(const std::string &file)
    {
        if (file.empty())
            throw FileError("there is no model; set the property model to an ONNX file");
        ConfiguredModel configured =
            loadConfigured(file, properties().asSettings(),
                           {std::bind_front(&OnnxInfer::reportFallback, this),
                            [this](const std::string &text) { warn(text); }});
        for (const std::string &warning : configured.runner.model().warnings())
            warn(warning);
        if (!configured.deviceReason.empty()) {
            GST_CAT_INFO_OBJECT(category(), element(), "device=auto takes the %s: %s",
                                std::string(configured.runner.accelerator()->device()).c_str(),
                                configured.deviceReason.c_str());
        }
        return std::make_unique<Inference>(std::move(configured));
    }

    bool isForAnotherModel(const Payload &payload) const
    {
        return payload.recipe && payload.source->profile != inference_->announcement().profile;
    }

    /// The frame with the settings that another model calls for, and the input that they give.
    std::pair<std::shared_ptr<const SourceFrame>, vision::InputChoice>
    reconsidered(const SourceFrame &frame, const Inference &inference) const
    {
        const auto &model = inference.pictureModel();
        const vision::ModelSettings settings =
            model ? model->settingsFor(queryDecoder(srcPad())) : vision::ModelSettings();
        auto source = std::make_shared<const SourceFrame>(SourceFrame{
            ref(frame.buffer.get()), frame.info,
            vision::readInputSettings(settings.under(*frame.userSettings)), frame.orientation,
            frame.skipped, frame.userSettings, settings.profile, frame.device});
        const std::span inputs = model ? std::span(&model->input(), 1) : inference.streamInputs();
        return {source, vision::chooseInput(inputs, Layout::Model, source->settings,
                                            uprightSize(frame.info, frame.orientation),
                                            vision::kUsualSizeStep)};
    }

    void reportFallback(const Fallback::Event &event)
    {
        stats_.countFallback();
        if (event.isFirst)
            warn(event.warning());
        GstStructure *fields = gst_structure_new(
            "onnxinfer-fallback", "from", G_TYPE_STRING, event.device.c_str(), "to", G_TYPE_STRING,
            "cpu", "reason", G_TYPE_STRING, event.reason.c_str(), "final", G_TYPE_BOOLEAN,
            gboolean{event.isFinal}, nullptr);
        gst_element_post_message(element(), gst_message_new_element(GST_OBJECT(element()), fields));
    }

    /// Only while the workers are idle.
    void use(std::unique_ptr<Inference> inference)
    {
        inference_ = std::move(inference);
        if (inference_)
            queue_.schedule(inference_->scheduler(true));
        stats_.watch(inference_ ? &inference_->runner() : nullptr);
        makeOffer();
    }

    /// Every memory is always taken, so that a caps filter for one outlasts a fallback.
    void makeOffer()
    {
        Gpu device = inference_ ? inference_->inputGpu() : nullptr;
        const char *preferred = inference_ ? inference_->inputMemory() : nullptr;
        const CapsPtr plain = inference_ ? inference_->inputCaps() : anyTensorCaps();
        CapsPtr first =
            preferred ? inMemory(plain.get(), preferred) : CapsPtr(gst_caps_new_empty());
        gst_caps_append(first.get(), gst_caps_copy(plain.get()));
        for (const char *feature : {kVulkanTensorFeature, kSharedTensorFeature}) {
            if (!preferred || std::string_view(feature) != preferred)
                gst_caps_append(first.get(), inMemory(plain.get(), feature).release());
        }

        const std::scoped_lock lock(offerMutex_);
        sinkCaps_ = std::move(first);
        pictureModel_ = inference_ ? inference_->pictureModel() : nullptr;
        inputGpu_ = std::move(device);
        inputMemory_ = preferred;
    }

    /// Tells upstream if the model now reads its input elsewhere, and returns whether it does.
    bool reviseOffer()
    {
        if (const std::scoped_lock lock(offerMutex_);
            inputGpu_ == inference_->inputGpu() && inputMemory_ == inference_->inputMemory())
            return false;
        makeOffer();
        gst_pad_push_event(sinkPad(), gst_event_new_reconfigure());
        return true;
    }

    /// For any thread. The model follows once the streaming thread gets to it.
    Gpu chooseInputGpu(const Gpu &frames)
    {
        const std::scoped_lock lock(offerMutex_);
        framesGpu_ = frames;
        return canFollow(frames, inputGpu_) ? frames : inputGpu_;
    }

    /// The device of the frames, if `inference` would do better there than where it is.
    Gpu betterGpuFor(const Inference &inference)
    {
        const Gpu own = inference.inputGpu();
        const std::scoped_lock lock(offerMutex_);
        return framesGpu_ != own && canFollow(framesGpu_, own) ? framesGpu_ : nullptr;
    }

    /// Moves the model to the device that the frames lie on. Returns false if flushing.
    bool followFrames()
    {
        const Gpu device = betterGpuFor(*inference_);
        if (!device)
            return true;
        if (!drainToPrepare())
            return false;
        inference_->moveTo(device);
        stats_.watch(&inference_->runner());
        makeOffer();
        return true;
    }

    /// A model that cannot take over leaves the old one running. Returns false if flushing.
    bool swapModel(const Payload &payload)
    {
        const std::string file = modelFile();
        std::unique_ptr<Inference> next;
        try {
            next = load(file);
            if (const Gpu device = betterGpuFor(*next))
                next->moveTo(device);
            next->prepare(payload.recipe
                              ? Feed{{reconsidered(*payload.source, *next).second.tensor}}
                              : feedOf(payload));
        } catch (const Error &error) {
            const std::string kept = inference_->model().file();
            properties().revert("model", file, kept);
            warn(fmt::format("keeping the model '{}': {}", kept, error.what()));
            return true;
        }
        // A flush only interrupts the workers, so they may still be using the old model.
        const bool drained = drainToPrepare();
        queue_.awaitWorkers();
        use(std::move(next));
        stream_->swapped = true;
        gst_pad_push_event(sinkPad(), gst_event_new_reconfigure());
        return drained;
    }

    bool takeCaps(GstCaps *caps)
    {
        setInputCaps(caps);
        const Feed feed{stream_->input.tensors, stream_->input.layout};
        if (!drainToPrepare() || !followFrames())
            return false;
        // Caps for an earlier model wait for a frame to rebuild the tensors from.
        return (stream_->swapped && !inference_->tryPrepare(feed)) || announce(feed);
    }

    void setInputCaps(GstCaps *caps)
    {
        stream_->announced.reset();
        // Inputs that are fed back are left out, unless the caps list them.
        const std::vector<TensorInfo> &all = inference_->model().inputs();
        const std::vector<TensorInfo> &streamed = inference_->streamInputs();
        stream_->input = parseTensorCaps(caps, tensorCountOf(caps) == all.size() ? all : streamed);
        stream_->caps = ref(caps);
        require(stream_->swapped || stream_->input.layout != Layout::Quantised ||
                    importer::findInputSteps(inference_->model().source()) == stream_->input.steps,
                "the caps' step and zero are not the model's; send floats, with layout=model");
    }

    /// Caps that list no tensors leave it to a buffer's size whether it has the fed-back ones.
    Payload payloadOf(GstBuffer *buffer)
    {
        try {
            return readPayload(buffer, stream_->input);
        } catch (const Error &) {
            const std::vector<TensorInfo> &all = inference_->model().inputs();
            if (tensorCountOf(stream_->caps.get()) || stream_->input.tensors.size() == all.size())
                throw;
            stream_->input.tensors = all;
            return readPayload(buffer, stream_->input);
        }
    }

    Feed feedOf(const Payload &payload) const
    {
        Feed feed{stream_->input.tensors, payload.layout};
        // Crops may each have a shape of their own.
        if (!payload.items.empty() && !payload.items[0].objectId &&
            payload.items[0].slots.size() == feed.tensors.size())
            feed.tensors = withTypes(feed.tensors, payload.items[0].types());
        return feed;
    }

    /// Takes the model back from the workers. Returns false if flushing.
    bool drainToPrepare()
    {
        stream_->announced.reset();
        return queue_.drain();
    }

    /// Nothing if a flush came first: a device may compile for minutes.
    std::optional<std::vector<TensorInfo>> prepare(const Feed &feed)
    {
        try {
            const std::stop_token flush = queue_.flushToken();
            const Interruptible interruptible(flush);
            std::vector<TensorInfo> outputs = inference_->prepare(feed);
            queue_.schedule(inference_->scheduler(isUpstreamLive().value_or(true)));
            stats_.setDeviceUsed(inference_->usesDevice());
            reviseOffer();
            return outputs;
        } catch (const Interrupted &) {
            return std::nullopt;
        } catch (const Error &error) {
            fail("{}{}", error.what(),
                 stream_->input.source ? pictureAdvice(*inference_, feed) : "");
        }
    }

    /// Prepares the model for `feed`, and tells downstream what will come of it.
    bool announce(const Feed &feed)
    {
        if (!drainToPrepare())
            return false;
        auto outputs = prepare(feed);
        if (!outputs || !announceOutputs(std::move(*outputs), stream_->input.source.get()) ||
            !push(makeModelEvent(inference_->announcement())))
            return false;
        for (const std::string &warning : inference_->warnings())
            warnOnce(warning);
        stream_->announced = feed;
        return true;
    }

    bool announceOutputs(std::vector<TensorInfo> outputs, const GstCaps *source)
    {
        stream_->outputs = std::move(outputs);
        return pushCaps(makeTensorCaps(stream_->outputs, Layout::Model, source).get());
    }

    /// Where the data decides the shapes, an application may need new caps to split the buffer.
    GstFlowReturn pushResult(BufferPtr result)
    {
        const bool announced = guard([&] {
            const Payload payload = readPayload(result.get(), {});
            if (payload.items.size() != 1 || sizeTells(stream_->outputs, payload.items[0].types()))
                return;
            // There are none once the pad is being shut down.
            if (const CapsPtr current{gst_pad_get_current_caps(srcPad())})
                announceOutputs(withTypes(stream_->outputs, payload.items[0].types()),
                                sourceCapsOf(current.get()).get());
        });
        return announced ? push(std::move(result)) : GST_FLOW_OK;
    }

    WorkQueue::Result infer(BufferPtr input, int lane, const std::stop_token &stop)
    {
        BufferPtr output;
        guard([&] { output = inference_->run(std::move(input), lane, stop); });
        // Another lane needs at most as much as is in use.
        return {std::move(output), !inference_->model().budget().isTight()};
    }

    std::unique_ptr<Stream> stream_; // For the streaming thread.
    /// The workers', except while the queue is drained.
    std::unique_ptr<Inference> inference_;

    std::mutex offerMutex_; // Guards these four, which queries use from any thread.
    CapsPtr sinkCaps_ = tensorCapsInAnyMemory();
    std::shared_ptr<const PictureModel> pictureModel_;
    Gpu inputGpu_;
    const char *inputMemory_ = nullptr;
    /// As tensorconvert last told.
    Gpu framesGpu_;

    InferStats stats_;

    WorkQueue queue_{srcPad(), std::bind_front(&OnnxInfer::infer, this),
                     std::bind_front(&OnnxInfer::pushResult, this)};
};

} // namespace

constexpr ElementDefinition kOnnxInfer = {
    .name = "onnxinfer",
    .typeName = "GstOnnxInfer",
    .longName = "ONNX inference",
    .classification = "Filter/Analyzer",
    .description = "Runs an ONNX model on tensors",
    .sinkCaps = tensorCapsInAnyMemory,
    .srcCaps = anyTensorCaps,
    .properties = inferProperties,
    .create = createElement<OnnxInfer>,
};

} // namespace onnxinfer::gst
