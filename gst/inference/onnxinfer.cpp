// onnxinfer: runs a model on tensors.
//
//   ... ! tensorconvert ! onnxinfer model=m.onnx ! tensordecode ! ...
#include "accelerators/devices.h"
#include "gst/elements.h"
#include "gst/inference/inference.h"
#include "gst/inference/work_queue.h"
#include "gst/link/frame_converter.h"
#include "gst/link/relay.h"

namespace onnxinfer::gst {
namespace {

std::vector<GParamSpec *> inferProperties()
{
    const auto device = [](Device value, const char *description) {
        return GEnumValue{int(value), description, kDeviceNames[size_t(value)]};
    };
    const GType deviceType =
        registerEnum("OnnxInferDevice",
                     {device(Device::Auto, "The fastest there is"), device(Device::Cpu, "CPU"),
                      device(Device::Gpu, "GPU"), device(Device::Npu, "NPU")});
    return {
        g_param_spec_string("model", "Model",
                            "The ONNX file. Set while playing, it takes over between two frames",
                            nullptr, kMutablePlaying),
        g_param_spec_enum("device", "Device", "Where the model runs", deviceType, int(Device::Auto),
                          kMutableReady),
        g_param_spec_boolean("fallback", "Fallback",
                             "Use the CPU, with a warning, if the device is not available", TRUE,
                             kMutableReady),
        g_param_spec_int("threads", "Threads",
                         "The most threads of the process's one pool to use; 0 is all", 0, G_MAXINT,
                         0, kMutableReady),
    };
}

/// The input that `model` takes from this frame.
vision::InputChoice inputFor(const Model &model, const SourceFrame &source)
{
    return vision::chooseInput(model.inputs(), Layout::Model, source.settings,
                               uprightSize(source.info, source.orientation),
                               vision::kUsualSizeStep);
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
        /// Upstream may still be making tensors for an earlier model.
        bool swapped = false;
        FrameConverter converter;
    };

    void open() override
    {
        if (properties().get<std::string>("model"))
            start();
    }

    void start() override
    {
        stream_ = std::make_unique<Stream>();
        if (properties().takeChanged() || !inference_) {
            use(nullptr);
            use(load());
        }
    }

    void stop() override { stream_.reset(); }
    void close() override { use(nullptr); }
    void activateSource(bool active) override { queue_.activate(active); }

    GstFlowReturn chain(BufferPtr buffer) override
    {
        if (!stream_->caps)
            setInputCaps(anyTensorCaps().get());
        Payload payload = readPayload(buffer.get(), stream_->input);
        if (properties().takeChanged() && !swapModel(payload))
            return GST_FLOW_FLUSHING;

        Feed feed = feedOf(payload);
        if (const auto input = rebuiltInput(*inference_, feed, payload)) {
            std::vector<Region> regions;
            for (const Item &item : payload.items)
                regions.push_back({item.mapping.region, item.objectId});
            buffer = stream_->converter.convert(payload.source, regions, *input);
            feed = {{input->tensor}, input->layout};
        } else if (!payload.source) {
            buffer = makeWritable(std::move(buffer));
            attachPayload(buffer.get(), payload);
        }
        // The frame must not be held here while it is pushed on.
        payload = {};

        if (stream_->announced != feed && !announce(feed))
            return GST_FLOW_FLUSHING;
        return queue_.submit(std::move(buffer));
    }

    bool sinkEvent(EventPtr event) override
    {
        if (GST_EVENT_TYPE(event.get()) == GST_EVENT_CAPS) {
            setInputCaps(capsOf(event.get()));
            const Feed feed{stream_->input.tensors, stream_->input.layout};
            return (stream_->swapped && !inference_->accepts(feed)) || announce(feed);
        }
        // An earlier model's announcement gives way to ours.
        return parseModelEvent(event.get()) || queue_.forward(std::move(event));
    }

    bool srcEvent(EventPtr event) override
    {
        if (GST_EVENT_TYPE(event.get()) == GST_EVENT_RECONFIGURE)
            queue_.relinked();
        return Element::srcEvent(std::move(event));
    }

    bool sinkQuery(GstQuery *query) override
    {
        if (isSerialized(query) && !queue_.drain())
            return false;
        switch (GST_QUERY_TYPE(query)) {
        case GST_QUERY_CAPS: {
            const std::scoped_lock lock(sinkCapsMutex_);
            answerCapsQuery(query, sinkCaps_.get());
            return true;
        }
        case GST_QUERY_ALLOCATION: {
            gboolean needPool = FALSE;
            gst_query_parse_allocation(query, nullptr, &needPool);
            FrameDemands demands = queryFrameDemands(srcPad(), needPool);
            demands.held += WorkQueue::kCapacity;
            answerFrameDemands(query, demands);
            return true;
        }
        default: return Element::sinkQuery(query);
        }
    }

    std::unique_ptr<Inference> load()
    {
        const auto file = properties().get<std::string>("model");
        if (!file)
            throw FileError("there is no model; set the property model to an ONNX file");
        const auto device = Device(properties().get<int>("device").value_or(int(Device::Auto)));
        DeviceChoice choice =
            chooseDevice(device, properties().get<bool>("fallback").value_or(true));
        auto model = std::make_shared<const Model>(*file);

        for (const std::string &warning : model->warnings())
            warn(warning);
        if (choice.fallbackReason)
            reportFallback(device, *choice.fallbackReason);
        return std::make_unique<Inference>(Runner(std::move(model), std::move(choice.accelerators),
                                                  properties().get<int>("threads").value_or(0)));
    }

    void reportFallback(Device from, const std::string &reason)
    {
        warn("running on the CPU: " + reason);
        GstStructure *fields = gst_structure_new(
            "onnxinfer-fallback", "from", G_TYPE_STRING, kDeviceNames[size_t(from)], "to",
            G_TYPE_STRING, "cpu", "reason", G_TYPE_STRING, reason.c_str(), nullptr);
        gst_element_post_message(element(), gst_message_new_element(GST_OBJECT(element()), fields));
    }

    /// Only while the worker is idle.
    void use(std::unique_ptr<Inference> inference)
    {
        CapsPtr caps = inference ? inputCaps(inference->model()) : anyTensorCaps();
        inference_ = std::move(inference);
        const std::scoped_lock lock(sinkCapsMutex_);
        sinkCaps_ = std::move(caps);
    }

    /// A model that cannot take over leaves the old one running. Returns false if flushing.
    bool swapModel(const Payload &payload)
    {
        std::unique_ptr<Inference> next;
        try {
            next = load();
            const Feed feed = feedOf(payload);
            if (next->accepts(feed) || !payload.source)
                next->prepare(feed);
            else
                next->prepare({{inputFor(next->model(), *payload.source).tensor}});
        } catch (const Error &error) {
            warn(fmt::format("keeping the model '{}': {}", inference_->model().file().string(),
                             error.what()));
            return true;
        }
        // A flush only interrupts the worker, so it may still be using the old model.
        const bool drained = queue_.drain();
        queue_.awaitWorker();
        use(std::move(next));
        stream_->swapped = true;
        stream_->announced.reset();
        gst_pad_push_event(sinkPad(), gst_event_new_reconfigure());
        return drained;
    }

    void setInputCaps(GstCaps *caps)
    {
        stream_->announced.reset();
        stream_->input = parseTensorCaps(caps, inference_->model().inputs());
        stream_->caps = ref(caps);
    }

    Feed feedOf(const Payload &payload) const
    {
        Feed feed{stream_->input.tensors, payload.layout};
        if (!payload.items.empty() && payload.items[0].slots.size() == feed.tensors.size())
            feed.tensors = withTypes(feed.tensors, payload.items[0].types());
        return feed;
    }

    /// What to make of the frame, if the tensors that came were made for an earlier model.
    std::optional<vision::InputChoice> rebuiltInput(const Inference &inference, const Feed &feed,
                                                    const Payload &payload) const
    {
        if (!stream_->swapped || !payload.source || inference.accepts(feed))
            return std::nullopt;
        return inputFor(inference.model(), *payload.source);
    }

    /// Prepares the model for `feed`, and tells downstream what will come of it.
    bool announce(const Feed &feed)
    {
        stream_->announced.reset();
        if (!queue_.drain())
            return false;
        const CapsPtr caps =
            makeTensorCaps(inference_->prepare(feed), Layout::Model, stream_->input.source.get());
        if (!pushCaps(caps.get()) || !push(makeModelEvent(inference_->announcement())))
            return false;
        stream_->announced = feed;
        return true;
    }

    BufferPtr infer(BufferPtr input, const std::stop_token &stop)
    {
        BufferPtr output;
        guard([&] { output = inference_->run(std::move(input), stop); });
        return output;
    }

    std::unique_ptr<Stream> stream_; // Only for the streaming thread.
    /// The worker's, except while the queue is drained.
    std::unique_ptr<Inference> inference_;

    std::mutex sinkCapsMutex_;
    CapsPtr sinkCaps_ = anyTensorCaps();

    WorkQueue queue_{srcPad(), std::bind_front(&OnnxInfer::infer, this)};
};

} // namespace

constexpr ElementDefinition kOnnxInfer = {
    .name = "onnxinfer",
    .typeName = "OnnxInferInfer",
    .longName = "ONNX inference",
    .classification = "Filter/Analyzer",
    .description = "Runs an ONNX model on tensors",
    .sinkCaps = anyTensorCaps,
    .srcCaps = anyTensorCaps,
    .properties = inferProperties,
    .create = createElement<OnnxInfer>,
};

} // namespace onnxinfer::gst
