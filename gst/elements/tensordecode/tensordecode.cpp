// tensordecode: a model's outputs -> the original video or sound, with results on it.
//
//   ... ! onnxinfer model=m.onnx ! tensordecode labels-file=coco80.txt ! tensoroverlay ! ...
#include "engine/vision/track/recollection.h"
#include "gst/core/caps_features.h"
#include "gst/core/frame_timer.h"
#include "gst/core/sound.h"
#include "gst/core/tensor_groups.h"
#include "gst/elements/chain_element.h"
#include "gst/elements/elements.h"
#include "gst/elements/tensordecode/foreign_tensors.h"
#include "gst/elements/tensordecode/frame_consumer.h"
#include "gst/elements/tensordecode/stream_decoder.h"
#include "gst/memory/memory.h"
#include "gst/protocol/event_message.h"
#include "gst/protocol/lost_results.h"
#include "gst/protocol/relay.h"
#include "gst/protocol/settings_query.h"

#include <utility>

namespace onnxinfer::gst {
namespace {

std::vector<GParamSpec *> decodeProperties()
{
    std::vector<Setting::Option> decoders{{"auto", "The one that fits the outputs"}};
    for (const auto &[name, description] : vision::decoderFamilies())
        decoders.push_back({name, description});
    return propertiesOf(Setting::Owner::Decode,
                        {{"decoder", registerChoices(*Key<>("decoder"), decoders)}});
}

bool offersVideo(const GstCaps *caps)
{
    return caps && gst_caps_get_size(caps) > 0 &&
           gst_structure_has_name(gst_caps_get_structure(caps, 0), "video/x-raw");
}

/// Our tensors, or video with another element's.
CapsPtr decodableCaps()
{
    return hasTensorMeta() ? joined(anyTensorCaps(), plainVideoCaps()) : anyTensorCaps();
}

class TensorDecode : public ChainElement {
public:
    using ChainElement::ChainElement;

private:
    struct State {
        StreamDecoder decoder;
        FrameConsumer consumer;
        TensorCaps input;
        /// Set if the input is video, with another element's tensors on it.
        std::optional<GstVideoInfo> foreignVideo;
        std::optional<ModelAnnouncement> model;
        /// Those of `model`, if they stay raw.
        std::vector<TensorInfo> rawOutputs;
        /// Events that wait for the first caps, which a picture has only with its first frame.
        std::vector<EventPtr> heldEvents;
        /// These two are for a cascade after a tracker.
        FrameTimer timer;
        vision::StageMemory memory;
    };

    void start() override
    {
        state_ = std::make_unique<State>(
            State{StreamDecoder(
                      properties(), [this](const Warning &warning) { warn(warning); },
                      [this](const std::string &message) { inform(message); }),
                  FrameConsumer(srcPad())});
        isRelinked_ = true;
    }

    void stop() override { state_.reset(); }

    GstFlowReturn chain(BufferPtr tensors) override
    {
        if (state_->foreignVideo)
            tensors = adoptTensorsOn(std::move(tensors), *state_->foreignVideo);
        Payload payload = readPayload(tensors.get(), state_->input);
        require(payload.source != nullptr,
                "these tensors carry no frame to put results on; they must come from a "
                "tensorconvert in this process");
        const GstVideoInfo info = payload.source->info;
        const Domain domain = payload.source->domain;
        const StoredFormat *stored = payload.source->stored;
        BufferPtr frame = ref(payload.source->buffer.get());
        if (isRelinked_.exchange(false))
            state_->decoder.wantCandidates(areCandidatesWanted(srcPad()));
        auto finished = state_->decoder.decode(tensors.get(), payload, state_->input.tensors);
        if (!finished)
            return GST_FLOW_OK;
        Decoded &decoded = *finished;

        // They hold the frame, and would make it read-only.
        payload = {};
        tensors.reset();
        if (decoded.results.duration)
            return pushSound(std::move(frame), std::move(decoded));
        if (decoded.picture) {
            frame.reset();
            decoded.picture->attach(std::move(decoded.results), srcPad());
            return sendCaps(decoded.picture->caps.get()) ? push(std::move(decoded.picture->buffer))
                                                         : GST_FLOW_FLUSHING;
        }
        if (!sendCaps(state_->consumer.caps()))
            return GST_FLOW_FLUSHING;
        frame = state_->consumer.adapt(info, std::move(frame), domain, stored);
        const vision::Rect picture = frameWindow(info, frame.get()).picture;
        state_->memory.revise(decoded.results, picture.width, picture.height,
                              state_->timer.step(frame.get()).value_or(0));
        writeResults(frame.get(), std::move(decoded.results), picture, srcPad());
        for (const RawOutputs &outputs : decoded.raw)
            outputs.attachTo(frame.get(), picture);
        return push(std::move(frame));
    }

    GstFlowReturn pushSound(BufferPtr sound, Decoded decoded)
    {
        sound = makeWritable(std::move(sound));
        postEvents(element(), decoded.results.events, state_->timer.timeOf(sound.get()));
        writeResults(sound.get(), std::move(decoded.results), {}, srcPad());
        for (const RawOutputs &outputs : decoded.raw)
            outputs.attachTo(sound.get(), {});
        return push(std::move(sound));
    }

    bool hasSound() const { return isSound(state_->input.source.get()); }

    bool sinkEvent(EventPtr event) override
    {
        if (GST_EVENT_TYPE(event.get()) == GST_EVENT_CAPS)
            return setCaps(capsOf(event.get()));
        if (GST_EVENT_TYPE(event.get()) == GST_EVENT_FLUSH_STOP)
            state_->decoder.forgetParts();
        if (GST_EVENT_TYPE(event.get()) == GST_EVENT_SEGMENT) {
            state_->timer.setSegment(event.get());
            state_->decoder.forgetSounds();
        }
        if (const auto model = parseModelEvent(event.get())) {
            if (hasSound()) {
                // Its windows tell their lengths and their outputs' shapes.
                state_->decoder.setModel({.name = model->name, .profile = model->profile}, {});
                return true;
            }
            setModel(*model);
            return !state_->input.source || state_->decoder.makesPictures() ||
                   sendCaps(state_->consumer.caps());
        }
        if (state_->input.source && hasFlag(event.get(), GST_EVENT_TYPE_SERIALIZED) &&
            !gst_pad_has_current_caps(srcPad()))
            return takeEventBeforeCaps(std::move(event));
        return ChainElement::sinkEvent(std::move(event));
    }

    bool setCaps(GstCaps *caps)
    {
        const bool isVideo = offersVideo(caps);
        state_->foreignVideo = isVideo ? std::optional(parseVideoCaps(caps)) : std::nullopt;
        state_->input = isVideo ? TensorCaps{.source = ref(caps)} : parseTensorCaps(caps);
        require(state_->input.source != nullptr,
                "these tensors do not come from video, so there is no frame to put results "
                "on; put tensorconvert before onnxinfer, or read them with an appsink");
        if (hasSound()) {
            return pushCaps(state_->input.source.get(),
                            "put audioconvert ! audioresample after tensordecode, and no element "
                            "that is for video");
        }
        describeOutput();
        state_->timer.setFrameRate(state_->input.source.get());
        // The first caps wait for the model, whose outputs they may have to list.
        return isVideo || !state_->model || !passesVideoOn() || sendCaps(state_->consumer.caps());
    }

    void setModel(const ModelAnnouncement &model)
    {
        state_->decoder.setModel(model, state_->input.tensors);
        state_->model = model;
        state_->rawOutputs.clear();
        if (properties().asSettings().over(model.profile->settings).text("decoder") ==
            vision::kRawDecoder)
            state_->rawOutputs = withFreeAxes(state_->input.tensors, model.sizedByData);
        if (!state_->input.source)
            return;
        describeOutput();
        if (hasTensorMeta() && lacksTensorGroups(state_->consumer.caps(), srcPad())) {
            warnOnce(
                {ONNX_INFER_WARNING_NOT_DECODING,
                 "a tensor decoder of GStreamer's follows, but gets no tensors that it knows; "
                 "set decoder=raw, and give the model a .modelinfo with their group-id and ids"});
        }
    }

    void describeOutput()
    {
        GstCaps *video = state_->input.source.get();
        state_->consumer.setCaps(
            state_->model
                ? withTensorGroup(video, *state_->model->profile, state_->rawOutputs).get()
                : video);
    }

    BufferPtr adoptTensorsOn(BufferPtr frame, const GstVideoInfo &info)
    {
        ForeignTensors foreign = foreignTensorsOf(std::move(frame), info);
        if (foreign.outputs != state_->input.tensors) {
            state_->input.tensors = std::move(foreign.outputs);
            setModel(foreign.model);
        }
        return std::move(foreign.buffer);
    }

    /// The video passes as it is, so the next element has its say.
    bool answerForForeignVideo(GstQuery *query)
    {
        GstCaps *filter = nullptr;
        gst_query_parse_caps(query, &filter);
        if (!hasTensorMeta() || !offersVideo(filter) || !passesVideoOn())
            return ChainElement::sinkQuery(query);
        const CapsPtr taken(gst_pad_peer_query_caps(srcPad(), decodableCaps().get()));
        answerCapsQuery(query, taken.get());
        return true;
    }

    bool srcEvent(EventPtr event) override
    {
        if (GST_EVENT_TYPE(event.get()) == GST_EVENT_RECONFIGURE)
            isRelinked_ = true;
        return ChainElement::srcEvent(std::move(event));
    }

    bool takeEventBeforeCaps(EventPtr event)
    {
        switch (GST_EVENT_TYPE(event.get())) {
        case GST_EVENT_FLUSH_STOP:
            std::erase_if(state_->heldEvents, [](const EventPtr &held) {
                return GST_EVENT_TYPE(held.get()) == GST_EVENT_SEGMENT;
            });
            break;
        case GST_EVENT_GAP:
        case GST_EVENT_SEGMENT_DONE:
        case GST_EVENT_EOS:
            // These cannot wait for a frame, so any caps that downstream takes must do.
            sendCaps(standInCaps(srcPad(), state_->consumer.caps()).get());
            break;
        default: state_->heldEvents.push_back(std::move(event)); return true;
        }
        return ChainElement::sinkEvent(std::move(event));
    }

    bool sendCaps(GstCaps *caps)
    {
        if (!pushCaps(caps, "put videoconvert, videoscale or videorate after tensordecode"))
            return false;
        for (EventPtr &event : std::exchange(state_->heldEvents, {}))
            push(std::move(event));
        return true;
    }

    /// Whether the video is known to leave as it came. For any thread.
    bool passesVideoOn()
    {
        auto model = queryModelDescription(sinkPad());
        const Settings user = properties().asSettings();
        if (model)
            model->profile = withSettings(model->profile, user);
        const std::string decoder = vision::decoderOf(model ? model->profile->settings : user);
        return model ? !vision::makesPictures(*model, decoder)
                     : decoder != "auto" && !vision::isPictureFamily(decoder);
    }

    bool sinkQuery(GstQuery *query) override
    {
        if (isPropertiesQuery(query)) {
            answerProperties(query, properties().asSettings());
            return true;
        }
        // It is about the model before this element, and there is none.
        if (isModelSettingsQuery(query) || isSoundModelQuery(query))
            return false;
        if (answerSoundCapsQuery(query, srcPad()))
            return true;
        if (isRelayedCapsQuery(query))
            return passesVideoOn() && answerRelayedCapsQuery(query, srcPad());
        if (GST_QUERY_TYPE(query) == GST_QUERY_CAPS)
            return answerForForeignVideo(query);
        if (GST_QUERY_TYPE(query) != GST_QUERY_ALLOCATION)
            return ChainElement::sinkQuery(query);
        if (!state_->input.source || state_->foreignVideo || hasSound())
            return false;
        if (!passesVideoOn() || !state_->consumer.takesSourceMemory()) {
            answerFrameDemands(query, {});
            return true;
        }
        gboolean needPool = FALSE;
        gst_query_parse_allocation(query, nullptr, &needPool);
        answerFrameDemands(query, {.consumer = ref(state_->consumer.ask(needPool))});
        return true;
    }

    bool srcQuery(GstQuery *query) override
    {
        if (isPropertiesQuery(query) || isMediumQuery(query))
            return false;
        if (isFindingsQuery(query))
            return (passesVideoOn() || queryIsSound(sinkPad()) == true) &&
                   properties().asSettings().text("decoder") != vision::kRawDecoder;
        if (GST_QUERY_TYPE(query) != GST_QUERY_CAPS)
            return ChainElement::srcQuery(query);
        const std::optional<bool> isOfSound = queryIsSound(sinkPad());
        if (isOfSound != true && passesVideoOn())
            relayCapsQuery(query, sinkPad());
        else if (isOfSound != true)
            answerCapsQuery(query, sourceVideoCaps().get());
        if (isOfSound != false)
            addToCapsAnswer(query, soundCaps().get());
        return true;
    }

    std::unique_ptr<State> state_; // Only for the streaming thread.
    std::atomic<bool> isRelinked_ = true;
};

} // namespace

constexpr ElementDefinition kTensorDecode = {
    .name = "tensordecode",
    .typeName = "GstTensorDecode",
    .longName = "Tensor decoder",
    .classification = "Filter/Analyzer/Video/Audio",
    .description =
        "Puts what a model found on the frame or the sound that it was given, as metadata",
    .sinkCaps = decodableCaps,
    .srcCaps = [] { return joined(sourceVideoCaps(), soundCaps()); },
    .properties = decodeProperties,
    .kind = kindOf<TensorDecode>(),
};

} // namespace onnxinfer::gst
