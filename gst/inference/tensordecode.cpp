// tensordecode: a model's outputs -> the original video, with results on it.
//
//   ... ! onnxinfer model=m.onnx ! tensordecode labels-file=coco80.txt ! tensoroverlay ! ...
#include "engine/vision/decoder.h"
#include "gst/core/tensors_meta.h"
#include "gst/elements.h"
#include "gst/inference/picture_output.h"
#include "gst/link/frame_copy.h"
#include "gst/link/model_event.h"
#include "gst/link/relay.h"
#include "gst/link/settings_query.h"
#include "gst/link/staging.h"

#include <utility>

namespace onnxinfer::gst {
namespace {

constexpr int kAutoDecoder = 0;
/// For a number that follows the decoder.
constexpr int kFamilyDefault = -1;
constexpr const char *kKeepingSettings = "keeping the earlier settings";

std::vector<GParamSpec *> decodeProperties()
{
    std::vector<GEnumValue> decoders{{kAutoDecoder, "The one that fits the outputs", "auto"}};
    for (const auto &[name, description] : vision::decoderFamilies())
        decoders.push_back({int(decoders.size()), description, name});
    return {
        g_param_spec_enum("decoder", "Decoder", "How to read the model's outputs",
                          registerEnum("OnnxInferDecoder", decoders), kAutoDecoder,
                          kMutablePlaying),
        g_param_spec_string("labels-file", "Labels file",
                            "The names of the classes, one a line, from class 0", nullptr,
                            kMutablePlaying),
        g_param_spec_string("keep-labels", "Keep labels",
                            "Report only these classes, such as person,car", nullptr,
                            kMutablePlaying),
        g_param_spec_double("threshold", "Threshold",
                            "The lowest score to report; -1 is the decoder's default",
                            kFamilyDefault, 1, kFamilyDefault, kMutablePlaying),
        g_param_spec_double("iou-threshold", "IoU threshold",
                            "Of two boxes of one class that overlap more than this, the worse "
                            "goes; -1 is the decoder's default",
                            kFamilyDefault, 1, kFamilyDefault, kMutablePlaying),
        g_param_spec_int("max-detections", "Most detections",
                         "The most objects or classes to report; -1 is the decoder's default",
                         kFamilyDefault, G_MAXINT, kFamilyDefault, kMutablePlaying),
    };
}

/// With the axes that the data decides left free, so that one decoder serves every frame.
std::vector<TensorInfo> withFreeAxes(std::vector<TensorInfo> outputs,
                                     std::span<const TensorType> sizedByData)
{
    for (size_t i = 0; i < std::min(outputs.size(), sizedByData.size()); ++i) {
        if (fits(outputs[i].type.shape, sizedByData[i].shape))
            outputs[i].type.shape = sizedByData[i].shape;
    }
    return outputs;
}

/// What becomes of one model's outputs. Exactly one of the three is set.
struct Decoding {
    /// Throws if the settings do not fit the model.
    Decoding(const vision::ModelDescription &model, const vision::DecodeSettings &settings)
        : raw(settings.decoder == vision::kRawDecoder)
    {
        if (raw)
            return;
        results = std::make_unique<vision::Decoder>(model, settings);
        if (results->family() == vision::kImageDecoder) {
            results.reset();
            pictures = std::make_unique<PictureOutput>(model);
        }
    }

    bool raw;
    std::unique_ptr<vision::Decoder> results;
    std::unique_ptr<PictureOutput> pictures;
};

/// All that one buffer's tensors come to.
struct Decoded {
    vision::Results results;
    std::vector<RawOutputs> raw;
    /// Takes the frame's place, and has the results on it.
    std::optional<PictureOutput::Picture> picture;
};

std::unique_ptr<Decoding> decoderIfFits(const vision::ModelDescription &model,
                                        const vision::DecodeSettings &settings)
{
    try {
        return std::make_unique<Decoding>(model, settings);
    } catch (const Error &) {
        return nullptr;
    }
}

class TensorDecode : public Element {
public:
    using Element::Element;

private:
    struct Stream {
        /// As the properties have them, and as they last fitted a model.
        vision::DecodeSettings settings;
        std::optional<vision::DecodeSettings> provenSettings;
        TensorCaps input;
        std::optional<ModelAnnouncement> model;
        /// Whose settings lie under the properties' in `settings`.
        std::shared_ptr<const vision::ModelProfile> profile;
        /// What the decoder was made for. There is none while no settings fit that.
        std::optional<vision::ModelDescription> description;
        std::unique_ptr<Decoding> decoder;
        /// Events that wait for the first caps, which a picture has only with its first frame.
        std::vector<EventPtr> heldEvents;
        /// Downstream's answer to the allocation query, once it was asked about these caps.
        QueryPtr consumer;
        Staging outputs;
        BufferPool copies;
    };

    void start() override
    {
        stream_ = std::make_unique<Stream>();
        properties().takeChanged();
        stream_->settings = vision::readDecodeSettings(properties().asSettings());
    }

    void stop() override { stream_.reset(); }

    GstFlowReturn chain(BufferPtr tensors) override
    {
        Payload payload = readPayload(tensors.get(), stream_->input);
        require(payload.source != nullptr,
                "these tensors carry no frame to put results on; they must come from a "
                "tensorconvert in this process");
        const GstVideoInfo info = payload.source->info;
        BufferPtr frame = ref(payload.source->buffer.get());
        Decoded decoded = decode(tensors.get(), payload);

        // They hold the frame, and would make it read-only.
        payload = {};
        tensors.reset();
        if (decoded.picture) {
            frame.reset();
            return sendCaps(decoded.picture->caps.get()) ? push(std::move(decoded.picture->buffer))
                                                         : GST_FLOW_FLUSHING;
        }
        if (!sendCaps(stream_->input.source.get()))
            return GST_FLOW_FLUSHING;
        frame = consumerCanRead(info, frame.get()) ? makeWritable(std::move(frame))
                                                   : plainCopy(info, frame.get(), stream_->copies);
        const vision::Rect picture = frameWindow(info, frame.get()).picture;
        writeResults(frame.get(), std::move(decoded.results), picture);
        for (const RawOutputs &outputs : decoded.raw)
            outputs.attachTo(frame.get(), picture);
        return push(std::move(frame));
    }

    bool sinkEvent(EventPtr event) override
    {
        if (GST_EVENT_TYPE(event.get()) == GST_EVENT_CAPS) {
            const CapsPtr before = std::move(stream_->input.source);
            stream_->input = parseTensorCaps(capsOf(event.get()));
            require(stream_->input.source != nullptr,
                    "these tensors do not come from video, so there is no frame to put results "
                    "on; put tensorconvert before onnxinfer, or read them with an appsink");
            // The tensors' shapes alone may change with every frame.
            if (!before || !gst_caps_is_equal(before.get(), stream_->input.source.get()))
                stream_->consumer.reset();
            return !passesVideoOn() || sendCaps(stream_->input.source.get());
        }
        if (const auto model = parseModelEvent(event.get())) {
            stream_->model = model;
            // So that a wrong decoder is refused now, and not at the first frame that is inferred.
            if (model->inputWidth > 0 && model->sizedByData.empty())
                decoderFor(model->inputWidth, model->inputHeight, stream_->input.tensors);
            return !stream_->input.source || (stream_->decoder && stream_->decoder->pictures) ||
                   sendCaps(stream_->input.source.get());
        }
        if (stream_->input.source && hasFlag(event.get(), GST_EVENT_TYPE_SERIALIZED) &&
            !gst_pad_has_current_caps(srcPad()))
            return takeEventBeforeCaps(std::move(event));
        return Element::sinkEvent(std::move(event));
    }

    bool takeEventBeforeCaps(EventPtr event)
    {
        switch (GST_EVENT_TYPE(event.get())) {
        case GST_EVENT_FLUSH_STOP:
            std::erase_if(stream_->heldEvents, [](const EventPtr &held) {
                return GST_EVENT_TYPE(held.get()) == GST_EVENT_SEGMENT;
            });
            break;
        case GST_EVENT_GAP:
        case GST_EVENT_SEGMENT_DONE:
        case GST_EVENT_EOS:
            // These cannot wait for a frame, so any caps that downstream takes must do.
            sendCaps(standInCaps(srcPad(), stream_->input.source.get()).get());
            break;
        default: stream_->heldEvents.push_back(std::move(event)); return true;
        }
        return Element::sinkEvent(std::move(event));
    }

    bool sendCaps(GstCaps *caps)
    {
        if (!pushCaps(caps, "put videoconvert, videoscale or videorate after tensordecode"))
            return false;
        for (EventPtr &event : std::exchange(stream_->heldEvents, {}))
            push(std::move(event));
        return true;
    }

    /// Whether the video is known to leave as it came. For any thread.
    bool passesVideoOn()
    {
        const auto model = queryModelDescription(sinkPad());
        const vision::Settings user = properties().asSettings();
        const std::string decoder =
            (model ? user.over(model->profile->settings) : user).text("decoder").value_or("auto");
        return model ? !vision::makesPictures(*model, decoder)
                     : decoder != "auto" && decoder != vision::kImageDecoder;
    }

    bool sinkQuery(GstQuery *query) override
    {
        if (isDecoderQuery(query)) {
            answerDecoder(query, properties().asSettings().text("decoder").value_or("auto"));
            return true;
        }
        // It is about the model before this element, and there is none.
        if (isModelSettingsQuery(query))
            return false;
        if (isRelayedCapsQuery(query))
            return passesVideoOn() && answerRelayedCapsQuery(query, srcPad());
        if (GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION)
            return Element::sinkQuery(query);
        if (!stream_->input.source)
            return false;
        if (!passesVideoOn()) {
            answerFrameDemands(query, {});
            return true;
        }
        gboolean needPool = FALSE;
        gst_query_parse_allocation(query, nullptr, &needPool);
        askConsumer(needPool);
        answerFrameDemands(query, {.consumer = ref(stream_->consumer.get())});
        return true;
    }

    bool srcQuery(GstQuery *query) override
    {
        if (GST_QUERY_TYPE(query) != GST_QUERY_CAPS)
            return Element::srcQuery(query);
        if (passesVideoOn())
            relayCapsQuery(query, sinkPad());
        else
            answerCapsQuery(query, readableVideoCaps().get());
        return true;
    }

    /// Throws only before anything has fitted. Later, the labels and the model may well be changed
    /// one after the other, and the stream must outlive the frames in between.
    void refuse(std::string_view consequence, const Error &error)
    {
        if (!stream_->provenSettings)
            fail("{}", error.what());
        warn(fmt::format("{}: {}", consequence, error.what()));
    }

    void makeDecoder(const vision::ModelDescription &description)
    {
        Stream &stream = *stream_;
        stream.decoder.reset();
        try {
            stream.decoder = std::make_unique<Decoding>(description, stream.settings);
            stream.provenSettings = stream.settings;
        } catch (const Error &error) {
            if (stream.provenSettings)
                stream.decoder = decoderIfFits(description, *stream.provenSettings);
            refuse(stream.decoder ? kKeepingSettings : "passing frames without results", error);
        }
        stream.description = description;
    }

    /// Null while no settings fit the model.
    Decoding *decoderFor(int inputWidth, int inputHeight, std::vector<TensorInfo> outputs)
    {
        Stream &stream = *stream_;
        if (!stream.model)
            fail("no model has run on these tensors; put onnxinfer before tensordecode");
        if (properties().takeChanged() || stream.profile != stream.model->profile) {
            stream.profile = stream.model->profile;
            try {
                stream.settings = vision::readDecodeSettings(
                    properties().asSettings().over(stream.profile->settings));
                stream.description.reset();
            } catch (const Error &error) {
                refuse(kKeepingSettings, error);
            }
        }
        const vision::ModelDescription description{
            stream.model->name, inputWidth, inputHeight,
            withFreeAxes(std::move(outputs), stream.model->sizedByData), stream.profile};
        if (stream.description != description)
            makeDecoder(description);
        return stream.decoder.get();
    }

    /// The results are those of earlier models on this frame, with ours added.
    Decoded decode(GstBuffer *tensors, const Payload &payload)
    {
        const SourceFrame &source = *payload.source;
        const auto earlier = source.results();
        Decoded decoded{earlier.value_or(vision::Results{.inferred = !source.skipped})};
        vision::Results &results = decoded.results;
        if (!results.orientation)
            results.orientation = source.orientation;
        const MappedBuffer mapped(tensors, GST_MAP_READ);
        for (const Item &item : payload.items) {
            require(item.slots.size() == stream_->input.tensors.size(),
                    "a buffer holds {} tensors, but its caps name {}", item.slots.size(),
                    stream_->input.tensors.size());
            const Decoding *decoder = decoderFor(item.mapping.inputWidth, item.mapping.inputHeight,
                                                 withTypes(stream_->input.tensors, item.types()));
            if (!decoder) {
                results.inferred = earlier && earlier->inferred;
                continue;
            }
            const std::span<const Tensor> outputs = stream_->outputs.read(mapped, item);
            if (decoder->results) {
                decoder->results->decode(outputs, item.mapping, item.objectId, results);
            } else if (decoder->pictures) {
                require(!item.objectId, "decoder=image replaces the whole frame, so it cannot "
                                        "follow region=objects; set decoder=raw to get the crops");
                decoded.picture = decoder->pictures->make(source, outputs.data(), results);
            } else if (stream_->description) {
                decoded.raw.emplace_back(*stream_->description, outputs, item.mapping,
                                         item.objectId);
            }
        }
        if (payload.items.empty() && stream_->decoder && stream_->decoder->pictures)
            decoded.picture = stream_->decoder->pictures->make(source, nullptr, results);
        return decoded;
    }

    void askConsumer(bool needPool)
    {
        gst_pad_check_reconfigure(srcPad());
        stream_->consumer.reset(gst_query_new_allocation(stream_->input.source.get(), needPool));
        gst_pad_peer_query(srcPad(), stream_->consumer.get());
    }

    bool consumerCanRead(const GstVideoInfo &info, GstBuffer *frame)
    {
        const auto takes = [&](GType meta) {
            if (!stream_->consumer || gst_pad_needs_reconfigure(srcPad()))
                askConsumer(false);
            return gst_query_find_allocation_meta(stream_->consumer.get(), meta, nullptr);
        };
        return (!needsVideoMeta(info, frame) || takes(GST_VIDEO_META_API_TYPE)) &&
               (!needsCropMeta(info, frame) || takes(GST_VIDEO_CROP_META_API_TYPE));
    }

    std::unique_ptr<Stream> stream_; // Only for the streaming thread.
};

} // namespace

constexpr ElementDefinition kTensorDecode = {
    .name = "tensordecode",
    .typeName = "GstTensorDecode",
    .longName = "Tensor decoder",
    .classification = "Filter/Analyzer/Video",
    .description = "Puts what a model found on the frame that it saw, as metadata",
    .sinkCaps = anyTensorCaps,
    .srcCaps = readableVideoCaps,
    .properties = decodeProperties,
    .create = createElement<TensorDecode>,
};

} // namespace onnxinfer::gst
