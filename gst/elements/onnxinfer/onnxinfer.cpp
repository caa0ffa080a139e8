// onnxinfer: runs a model on tensors.
//
//   ... ! tensorconvert ! onnxinfer model=m.onnx ! tensordecode ! ...
#include "engine/base/interruption.h"
#include "engine/onnx/input_steps.h"
#include "gst/core/neighbours.h"
#include "gst/core/sound.h"
#include "gst/elements/chain_element.h"
#include "gst/elements/elements.h"
#include "gst/elements/onnxinfer/infer_stats.h"
#include "gst/elements/onnxinfer/input_offer.h"
#include "gst/elements/onnxinfer/lag_meter.h"
#include "gst/elements/onnxinfer/model_swap.h"
#include "gst/elements/onnxinfer/timekeeper.h"
#include "gst/elements/onnxinfer/upstream_errors.h"
#include "gst/elements/onnxinfer/work_queue.h"
#include "gst/protocol/relay.h"
#include "gst/protocol/settings_query.h"

namespace onnxinfer::gst {
namespace {

std::vector<GParamSpec *> inferProperties()
{
    std::vector<GParamSpec *> specs = propertiesOf(Setting::Owner::Infer);
    specs.push_back(g_param_spec_boxed("stats", "stats",
                                       "Frames inferred and skipped, their latency, the share of "
                                       "them that was computed, the device "
                                       "in use, and fallbacks",
                                       GST_TYPE_STRUCTURE, kReadOnly));
    return specs;
}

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

/// Zero unless the tensors come from sound, or from video of a stated rate.
Clock::duration periodOf(const GstCaps *tensors)
{
    int frames = 0;
    int seconds = 0;
    if (const CapsPtr source = sourceCapsOf(tensors)) {
        gst_structure_get_fraction(
            gst_caps_get_structure(isSound(source.get()) ? tensors : source.get(), 0), "framerate",
            &frames, &seconds);
    }
    return std::chrono::nanoseconds(
        frames > 0 ? gst_util_uint64_scale_int(GST_SECOND, seconds, frames) : 0);
}

class OnnxInfer : public ChainElement {
public:
    explicit OnnxInfer(GstElement *element) : ChainElement(element)
    {
        GST_PAD_SET_ACCEPT_TEMPLATE(sinkPad());
    }

private:
    struct State {
        CapsPtr caps;
        TensorCaps input;
        Clock::duration period{};
        /// What the model is prepared for and downstream has been told about.
        std::optional<Feed> announced;
        /// What downstream has been told. Also for the task that pushes, unless that is drained.
        std::vector<TensorInfo> outputs;
        /// As they were prepared.
        std::vector<TensorType> outputTypes;
        /// Upstream may still be making tensors for an earlier model.
        bool swapped = false;
        bool hasLeftCropsOut = false; // Only for the task that pushes.
        LagMeter lag;
    };

    void open() override
    {
        stats_.reset();
        if (properties().asSettings().has("model"))
            start();
    }

    void start() override
    {
        state_ = std::make_unique<State>();
        finishBeforeErrors(element());
        time_.restart();
        if (properties().takeChanged() || !inference_) {
            use(nullptr);
            inForce_ = asked_ = properties().snapshot();
            use(load(Properties::asSettings(asked_)));
        }
        inference_->stream().forgetState();
        pace(true);
    }

    void stop() override
    {
        if (inference_ && inference_->stream().reuses())
            inform(fmt::format("reuse has computed {:.1f}% of the work",
                               100 * stats_.computedShare()));
        // The properties name the model that was on its way.
        if (swap_.isUnderWay())
            use(nullptr);
        swap_.cancel();
        state_.reset();
        offer_.chooseInputDomain(nullptr);
    }

    void close() override { use(nullptr); }
    void activateSource(bool active) override { queue_.activate(active); }

    GstFlowReturn chain(BufferPtr buffer) override
    {
        const Clock::time_point arrival = Clock::now();
        if (!state_->caps)
            setInputCaps(anyTensorCaps().get());
        Payload payload = payloadOf(buffer.get());
        if (!payload.source) {
            buffer = makeWritable(std::move(buffer));
            attachPayload(buffer.get(), payload);
        }
        if (properties().takeChanged())
            beginSwap(buffer.get(), payload);
        if (!followSwap() || !followFrames())
            return GST_FLOW_FLUSHING;
        // After a fallback, the threads too are shared out anew.
        if (reviseOffer())
            state_->announced.reset();

        Feed feed = feedOf(payload);
        if (state_->swapped && isForAnotherModel(payload)) {
            Refit refitted = refit(payload, *inference_, sinkPad(), srcPad());
            buffer = std::move(refitted.buffer);
            payload = payloadOf(buffer.get());
            feed = std::move(refitted.feed);
        }
        Backlog::Entry frame{.items = int(payload.items.size()),
                             .arrival = arrival,
                             .isTiled = !payload.items.empty() && payload.items.back().isTile};
        const auto largest = std::ranges::max_element(payload.items, {}, &Item::byteSize);
        const size_t bytesOfItem = frame.items > 0 ? largest->byteSize() : 0;
        // The frame must not be held here while it is pushed on.
        payload = {};

        if (state_->announced != feed && !announce(feed))
            return GST_FLOW_FLUSHING;
        frame.buffer = std::move(buffer);
        if (frame.items > 1)
            frame.itemsPerPart = itemsPerPart(frame.items, bytesOfItem);
        return submit(std::move(frame));
    }

    /// An application gets one buffer for each frame, but tensordecode can join parts.
    int itemsPerPart(int items, size_t bytesOfInput) const
    {
        size_t bytes = bytesOfInput;
        // Outputs of free size are taken to be a few times the input.
        for (const TensorType &output : state_->outputTypes)
            bytes += isConcrete(output.shape) ? output.byteSize() : 4 * bytesOfInput;
        const int fitting = int(kBytesOfPart / std::max<size_t>(bytes, 1));
        const int batch = inference_->stream().batchSize();
        const int count = std::max(fitting / batch, 1) * batch;
        return count < items && leadsOnlyTo(srcPad(), "tensordecode") ? count : items;
    }

    GstFlowReturn submit(Backlog::Entry frame)
    {
        if (state_->lag.hasFallenBehind(frame.buffer.get(), state_->period, frame.arrival) &&
            time_.budget().count() == 0 && time_.isLive().value_or(false))
            warn({ONNX_INFER_WARNING_FALLING_BEHIND,
                  fmt::format("the live source '{}' makes frames faster than the model '{}' takes "
                              "them, so they come late or are lost; set max-latency-ms, and the "
                              "model takes only the newest",
                              sourceNameOf(sinkPad()), inference_->model().file().string())});
        frame.deadline = time_.deadlineFor(frame.buffer.get(), frame.arrival);
        const auto [flow, hasWaitedForWork] = queue_.submit(std::move(frame), time_.latency());
        if (hasWaitedForWork)
            state_->lag.blameModel();
        if (queue_.isTooSlow())
            warnOnce({ONNX_INFER_WARNING_TOO_SLOW,
                      fmt::format("the model '{}' takes longer than max-latency-ms={}, so frames "
                                  "pass without results; raise it, or use a smaller model or input",
                                  inference_->model().file().string(),
                                  inference_->promisedLatency() / std::chrono::milliseconds(1))});
        return flow;
    }

    bool sinkEvent(EventPtr event) override
    {
        if (GST_EVENT_TYPE(event.get()) == GST_EVENT_CAPS)
            return takeCaps(capsOf(event.get()));
        // A source may have no caps, but ours must come before the segment.
        if (GST_EVENT_TYPE(event.get()) == GST_EVENT_SEGMENT && !state_->caps &&
            gst_caps_is_any(CapsPtr(gst_pad_peer_query_caps(sinkPad(), nullptr)).get()) &&
            !takeCaps(anyTensorCaps().get()))
            return false;
        // An earlier model's announcement gives way to ours.
        if (parseModelEvent(event.get()))
            return true;
        time_.watch(event.get());
        const GstEventType type = GST_EVENT_TYPE(event.get());
        const bool forwarded = queue_.forward(std::move(event));
        if (type == GST_EVENT_FLUSH_STOP || type == GST_EVENT_STREAM_START) {
            queue_.awaitWorkers();
            inference_->stream().forgetState();
        }
        return forwarded;
    }

    bool srcEvent(EventPtr event) override
    {
        if (GST_EVENT_TYPE(event.get()) == GST_EVENT_RECONFIGURE)
            queue_.relinked();
        time_.watch(event.get());
        return ChainElement::srcEvent(std::move(event));
    }

    bool srcQuery(GstQuery *query) override
    {
        if (GST_QUERY_TYPE(query) == GST_QUERY_LATENCY)
            return time_.answerLatency(query);
        if (!isModelDescriptionQuery(query))
            return !isPropertiesQuery(query) && ChainElement::srcQuery(query);
        const auto model = offer_.pictureModel();
        if (model) {
            model->assume(queryProperties(sinkPad()).value_or(Settings()));
            answerModelDescription(query, model->description());
        }
        return model != nullptr;
    }

    bool sinkQuery(GstQuery *query) override
    {
        if (isSerialized(query) && !queue_.drain())
            return false;
        if (isModelSettingsQuery(query)) {
            answerModelSettings(query, modelSettings());
            return true;
        }
        if (isSoundModelQuery(query)) {
            auto model = offer_.soundModel();
            if (model)
                answerSoundModel(
                    query, {std::move(*model), queryProperties(srcPad()).value_or(Settings())});
            return true;
        }
        if (isRequestToFinish(query)) {
            queue_.finishUnlessBlocked();
            return true;
        }
        if (isInputDomainQuery(query)) {
            answerInputDomain(query, offer_.chooseInputDomain(framesDomainIn(query)));
            return true;
        }
        // The decoder beyond this element is not the earlier model's.
        if (isPropertiesQuery(query))
            return false;
        switch (GST_QUERY_TYPE(query)) {
        case GST_QUERY_CAPS: answerCapsQuery(query, offer_.caps().get()); return true;
        case GST_QUERY_ALLOCATION: {
            gboolean needPool = FALSE;
            gst_query_parse_allocation(query, nullptr, &needPool);
            FrameDemands demands = queryFrameDemands(srcPad(), needPool);
            demands.held += queue_.capacity();
            demands.convertsItself = time_.budget().count() > 0 || inference_->stream().reuses();
            answerFrameDemands(query, demands);
            return true;
        }
        default: return ChainElement::sinkQuery(query);
        }
    }

    /// Nothing if a flush cut the model's trial short.
    std::optional<vision::ModelSettings> modelSettings()
    {
        const auto model = offer_.pictureModel();
        if (!model)
            return vision::ModelSettings();
        try {
            const std::stop_token flush = queue_.flushToken();
            const Interruptible interruptible(flush);
            return model->settingsFor(queryProperties(sinkPad()).value_or(Settings()),
                                      queryProperties(srcPad()));
        } catch (const Interrupted &) {
            return std::nullopt;
        }
    }

    void readProperty(std::string_view /*name*/, GValue *value) override
    {
        g_value_take_boxed(value, stats_.toStructure());
    }

    /// For any thread.
    std::unique_ptr<Inference> load(const Settings &asked, const OnnxModel *outdated = nullptr)
    {
        const auto file = asked.text("model");
        if (!file)
            throw FileError("there is no model; set the property model to an ONNX file");
        const LoadListeners listeners{
            std::bind_front(&OnnxInfer::reportFallback, this),
            [this](const std::string &text) { warn({ONNX_INFER_WARNING_PROVIDER, text}); }};
        auto inference = std::make_unique<Inference>(std::make_shared<const Model>(
            providers(), *file, asked, LoadOptions{listeners, DeviceUse::Run, outdated}));
        for (const std::string &warning : inference->model().onnx().warnings())
            warn({ONNX_INFER_WARNING_MODEL, warning});
        const std::string_view device = inference->stream().accelerator().device();
        inform(fmt::format("'{}' is ready on the {}", *file, device));
        if (const std::string &reason = inference->model().deviceReason(); !reason.empty())
            inform(fmt::format("device=auto takes the {}: {}", device, reason));
        if (const std::string &outcome = inference->model().precisionOutcome(); !outcome.empty())
            inform("with this precision, " + outcome);
        return inference;
    }

    bool isForAnotherModel(const Payload &payload) const
    {
        if (payload.source && payload.source->window)
            return payload.source->profile != inference_->model().profile();
        return payload.recipe && payload.source->profile != inference_->announcement().profile;
    }

    void reportFallback(const Fallback::Event &event)
    {
        stats_.countFallback();
        if (event.isFirst)
            warn({ONNX_INFER_WARNING_FALLBACK, event.warning()});
        GstStructure *fields = gst_structure_new(
            "onnxinfer-fallback", "from", G_TYPE_STRING, event.device.c_str(), "to", G_TYPE_STRING,
            "cpu", "reason", G_TYPE_STRING, event.reason.c_str(), "final", G_TYPE_BOOLEAN,
            gboolean{event.isFinal}, nullptr);
        gst_element_post_message(element(), gst_message_new_element(GST_OBJECT(element()), fields));
    }

    /// Only while the workers are idle. Returns the one that it replaces.
    std::unique_ptr<Inference> use(std::unique_ptr<Inference> inference)
    {
        inference_.swap(inference);
        if (inference_)
            stats_.setModel(inference_->model().file(), inference_->model().files());
        stats_.watch(inference_ ? &inference_->stream() : nullptr);
        offer_.make(inference_.get());
        return inference;
    }

    /// Only while the workers are idle.
    void pace(bool live)
    {
        Pacing pacing = inference_->pacing(live);
        time_.promise(inference_->promisedLatency(), pacing.batchTimeout);
        pacing.budget = time_.budget();
        pacing.period = state_->period;
        queue_.schedule(std::move(pacing), inference_->model().turns());
    }

    /// Tells upstream if the model now reads its input elsewhere, and returns whether it does.
    bool reviseOffer()
    {
        if (offer_.holdsFor(*inference_))
            return false;
        offer_.make(inference_.get());
        gst_pad_push_event(sinkPad(), gst_event_new_reconfigure());
        return true;
    }

    /// Moves the model to the device that the frames lie on. Returns false if flushing.
    bool followFrames()
    {
        const Domain domain = offer_.betterDomainFor(*inference_);
        if (!domain)
            return true;
        if (!drainToPrepare())
            return false;
        inference_->stream().moveTo(domain);
        stats_.watch(&inference_->stream());
        offer_.make(inference_.get());
        return true;
    }

    /// Loads what the properties now ask for, and tries it on this buffer.
    void beginSwap(GstBuffer *buffer, const Payload &payload)
    {
        const Settings before = Properties::asSettings(asked_);
        asked_ = properties().snapshot();
        const Settings asked = Properties::asSettings(asked_);
        // Naming the same model again reads it again, with any weights in other files.
        const OnnxModel *outdated = asked == before ? &inference_->model().onnx() : nullptr;
        swap_.begin([this, asked, outdated, payload, feed = feedOf(payload),
                     given = std::shared_ptr(ref(buffer))] {
            std::unique_ptr<Inference> next = load(asked, outdated);
            if (const Domain domain = offer_.betterDomainFor(*next))
                next->stream().moveTo(domain);
            const bool isOurs = payload.recipe || (payload.source && payload.source->window);
            Refit sample = isOurs ? refit(payload, *next, sinkPad(), srcPad(), true)
                                  : Refit{ref(given.get()), feed};
            next->warm(sample.feed, std::move(sample.buffer));
            return next;
        });
    }

    /// A model that cannot take over leaves the old one running. Returns false if flushing.
    bool followSwap()
    {
        if (!swap_.isUnderWay())
            return true;
        // Where nobody is waiting for them, it is worth more to know which frame comes first.
        if (!time_.isInRealTime() && !swap_.await(queue_.flushToken()))
            return false;
        std::optional<ModelSwap::Outcome> outcome = swap_.take();
        if (!outcome)
            return true;
        if (!outcome->inference) {
            properties().revert(std::exchange(asked_, inForce_), inForce_);
            warn({ONNX_INFER_WARNING_SWAP_REFUSED,
                  fmt::format("keeping the model '{}': {}", inference_->model().file().string(),
                              outcome->refusal)});
            return true;
        }
        // A flush only interrupts the workers, so they may still be using the old model.
        const bool drained = drainToPrepare();
        queue_.awaitWorkers();
        swap_.retire(use(std::move(outcome->inference)));
        inForce_ = asked_;
        state_->swapped = true;
        gst_pad_push_event(sinkPad(), gst_event_new_reconfigure());
        return drained;
    }

    bool takeCaps(GstCaps *caps)
    {
        setInputCaps(caps);
        const Feed feed{state_->input.tensors, state_->input.layout};
        if (!drainToPrepare() || !followFrames())
            return false;
        // Caps for an earlier model wait for a frame to rebuild the tensors from.
        return (state_->swapped && !inference_->tryPrepare(feed)) || announce(feed);
    }

    void setInputCaps(GstCaps *caps)
    {
        state_->announced.reset();
        // Inputs that are fed back are left out, unless the caps list them.
        const std::vector<TensorInfo> &all = inference_->model().onnx().inputs();
        const std::vector<TensorInfo> &streamed = inference_->stream().inputs();
        state_->input = parseTensorCaps(caps, tensorCountOf(caps) == all.size() ? all : streamed);
        state_->caps = ref(caps);
        state_->period = periodOf(caps);
        require(state_->swapped || state_->input.layout != Layout::Quantised ||
                    importer::findInputSteps(inference_->model().onnx().source()) ==
                        state_->input.steps,
                "the caps' step and zero are not the model's; send floats, with layout=model");
    }

    /// Caps that list no tensors leave it to a buffer's size whether it has the fed-back ones.
    Payload payloadOf(GstBuffer *buffer)
    {
        try {
            return readPayload(buffer, state_->input);
        } catch (const Error &) {
            const std::vector<TensorInfo> &all = inference_->model().onnx().inputs();
            if (tensorCountOf(state_->caps.get()) || state_->input.tensors.size() == all.size())
                throw;
            state_->input.tensors = all;
            return readPayload(buffer, state_->input);
        }
    }

    Feed feedOf(const Payload &payload) const
    {
        Feed feed{state_->input.tensors, payload.layout};
        // Crops may each have a shape of their own.
        if (!payload.items.empty() && !payload.items[0].objectId &&
            payload.items[0].slots.size() == feed.tensors.size())
            feed.tensors = withTypes(feed.tensors, payload.items[0].types());
        return feed;
    }

    /// Takes the model back from the workers. Returns false if flushing.
    bool drainToPrepare()
    {
        state_->announced.reset();
        return queue_.drain();
    }

    /// Nothing if a flush came first: a device may compile for minutes.
    std::optional<std::vector<TensorInfo>> prepare(const Feed &feed)
    {
        try {
            if (Stream &stream = inference_->stream(); stream.reuses())
                stream.assumeDecoding(queryProperties(srcPad()).value_or(Settings()));
            std::vector<TensorInfo> outputs = inference_->prepare(feed, queue_.flushToken());
            pace(time_.isLive().value_or(true));
            stats_.setDeviceUsed(inference_->stream().usesDevice());
            reviseOffer();
            return outputs;
        } catch (const Interrupted &) {
            return std::nullopt;
        } catch (const Error &error) {
            fail("{}{}", error.what(),
                 state_->input.source && !isSound(state_->input.source.get())
                     ? pictureAdvice(*inference_, feed)
                     : "");
        }
    }

    /// Prepares the model for `feed`, and tells downstream what will come of it.
    bool announce(const Feed &feed)
    {
        if (!drainToPrepare())
            return false;
        auto outputs = prepare(feed);
        if (outputs)
            state_->outputTypes = typesOf(*outputs);
        if (!outputs || !announceOutputs(std::move(*outputs), state_->input.source.get()) ||
            !push(makeModelEvent(inference_->announcement())))
            return false;
        for (const Warning &warning : inference_->warnings())
            warnOnce(warning);
        state_->announced = feed;
        return true;
    }

    bool announceOutputs(std::vector<TensorInfo> outputs, const GstCaps *source)
    {
        state_->outputs = std::move(outputs);
        return pushCaps(makeTensorCaps(state_->outputs, Layout::Model, source).get());
    }

    GstFlowReturn pushFrame(Backlog::Entry frame)
    {
        BufferPtr result = std::move(frame.buffer);
        if (frame.isPart) {
            const bool hasRun = frame.state == Backlog::State::Inferred &&
                                guard([&] { result = markedAsPart(std::move(result)); });
            return hasRun ? push(std::move(result)) : GST_FLOW_OK;
        }
        const bool isReady = guard([&] {
            stats_.count(frame);
            if (frame.state != Backlog::State::Inferred) {
                result = withoutItems(result.get());
                return;
            }
            time_.measure(frame.latency);
            if (frame.lateItems > 0 && !std::exchange(state_->hasLeftCropsOut, true))
                warn({ONNX_INFER_WARNING_OBJECTS_SKIPPED,
                      "a frame has more objects or tiles than max-latency-ms has time for, so they "
                      "take turns; raise it, or use a smaller model or input"});
            // Where the data decides the shapes, an application may need new caps to split it.
            const Payload payload = readPayload(result.get(), {});
            if (payload.items.size() != 1 || frame.rest ||
                sizeTells(state_->outputs, payload.items[0].types()))
                return;
            // There are none once the pad is being shut down.
            if (const CapsPtr current{gst_pad_get_current_caps(srcPad())})
                announceOutputs(withTypes(state_->outputs, payload.items[0].types()),
                                sourceCapsOf(current.get()).get());
        });
        return isReady ? push(std::move(result)) : GST_FLOW_OK;
    }

    bool infer(Backlog::Run &run, Batch::Member *member, const std::stop_token &stop)
    {
        guard([&] {
            for (size_t i = 0; i < run.buffers.size(); ++i) {
                const auto [first, count, withWhole] = run.shares[i];
                keepItems(run.buffers[i], first, count, withWhole);
                if (run.entries[i]->isPart)
                    run.buffers[i] = markedAsPart(std::move(run.buffers[i]));
            }
            auto [buffers, outcome] =
                inference_->run(std::exchange(run.buffers, {}), {run.lane, member, stop});
            run.buffers = std::move(buffers);
            run.computed = outcome.computed;
            run.independentRuns = outcome.independentRuns;
            stats_.countBatched(outcome.itemsInBatches);
            if (outcome.shortage)
                warn({ONNX_INFER_WARNING_REUSE_UNUSED, *outcome.shortage});
        });
        // Another lane needs at most as much as is in use.
        return !inference_->model().onnx().quota().isTight();
    }

    /// These three are for the streaming thread.
    std::unique_ptr<State> state_;
    Properties::Snapshot asked_;   // When a model was last loaded for them.
    Properties::Snapshot inForce_; // Those of the model that is running.
    /// The workers', except while the queue is drained.
    std::unique_ptr<Inference> inference_;

    InputOffer offer_;
    InferStats stats_;
    Timekeeper time_{element(), sinkPad()};
    ModelSwap swap_;
    WorkQueue queue_{srcPad(), std::bind_front(&OnnxInfer::infer, this),
                     std::bind_front(&OnnxInfer::pushFrame, this)};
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
    .kind = kindOf<OnnxInfer>(),
};

} // namespace onnxinfer::gst
