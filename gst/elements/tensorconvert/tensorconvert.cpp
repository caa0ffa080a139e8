// tensorconvert: video or sound -> the input tensors of the model downstream.
//
//   ... ! decodebin ! tensorconvert ! onnxinfer model=m.onnx ! ...
#include "engine/vision/results/label_filter.h"
#include "gst/core/caps_features.h"
#include "gst/core/neighbours.h"
#include "gst/core/orientation_tags.h"
#include "gst/elements/chain_element.h"
#include "gst/elements/elements.h"
#include "gst/elements/tensorconvert/convert_settings.h"
#include "gst/elements/tensorconvert/selection.h"
#include "gst/elements/tensorconvert/sound_converter.h"
#include "gst/library/metas/exif.h"
#include "gst/memory/memory.h"
#include "gst/protocol/frame_converter.h"
#include "gst/protocol/frame_copy.h"
#include "gst/protocol/lost_results.h"
#include "gst/protocol/relay.h"
#include "gst/protocol/settings_query.h"

#include <cmath>
#include <utility>

namespace onnxinfer::gst {
namespace {

/// The whole pixels nearest to `box` that lie in `bounds`. A sliver still gets one.
std::optional<vision::Rect> pixelsOf(const vision::Box &box, const vision::Rect &bounds)
{
    const auto span = [](float start, float length, int least, int most) {
        if (std::isnan(start + length) || start >= float(most) || start + length <= float(least))
            return std::pair{0, 0};
        const int first = int(std::clamp(std::round(start), float(least), float(most - 1)));
        const int end = int(std::clamp(std::round(start + length), float(first + 1), float(most)));
        return std::pair{first, end - first};
    };
    const auto [x, width] = span(box.x, box.w, bounds.x, bounds.x + bounds.width);
    const auto [y, height] = span(box.y, box.h, bounds.y, bounds.y + bounds.height);
    if (width == 0 || height == 0)
        return std::nullopt;
    return vision::Rect{x, y, width, height};
}

bool isCentredIn(const vision::Box &box, const vision::Rect &area)
{
    const float x = box.x + box.w / 2 - float(area.x);
    const float y = box.y + box.h / 2 - float(area.y);
    return x >= 0 && x < float(area.width) && y >= 0 && y < float(area.height);
}

/// Whether a pool, if there is one, has a buffer to fill while `held` others are out.
bool canSpare(GstBufferPool *pool, unsigned held)
{
    if (!pool)
        return true;
    const Handle<GstStructure, gst_structure_free> config(gst_buffer_pool_get_config(pool));
    guint most = 0;
    gst_buffer_pool_config_get_params(config.get(), nullptr, nullptr, nullptr, &most);
    return most == 0 || most > held;
}

class TensorConvert : public ChainElement {
public:
    explicit TensorConvert(GstElement *element) : ChainElement(element)
    {
        // Caps that only the far end refuses come in, so that it can say why.
        GST_PAD_SET_ACCEPT_TEMPLATE(sinkPad());
        GST_PAD_SET_ACCEPT_INTERSECT(sinkPad());
    }

private:
    struct State {
        State() { gst_segment_init(&segment, GST_FORMAT_UNDEFINED); }

        ConvertSettings settings;
        CapsPtr videoCaps;
        GstVideoInfo info{};
        /// Null if the frames can be mapped.
        Domain framesDomain;
        const StoredFormat *stored = nullptr;
        GstSegment segment;
        vision::Orientation tag = vision::Orientation::Identity;
        /// Whether one has come, or is known not to be missing.
        bool hasTag = false;
        vision::InputChoice input;
        bool negotiated = false;
        /// Whether it is known that no earlier stage's results get lost on their way here.
        bool isWayClear = false;
        GstClockTime lastTime = 0;
        /// By the elements after this one, once the source has asked.
        unsigned framesHeld = 0;
        /// The next element converts the frames that it wants.
        bool isDeferred = false;
        /// The pool that `poolCanSpare` is about. Only compared, so not owned.
        const GstBufferPool *pool = nullptr;
        bool poolCanSpare = true;
        FrameSelector selector;
        TrackSelector tracks;
        vision::LabelFilter labels;
        vision::Vocabulary regionLabels;
        FrameConverter converter;
        BufferPool copies;
        /// Set while the stream is of sound, for which nothing else here counts.
        std::unique_ptr<SoundConverter> sound;
    };

    void start() override
    {
        state_ = std::make_unique<State>();
        latency_ = 0;
        watchExif(element());
        properties().takeChanged();
        state_->settings = readConvertSettings(properties().asSettings(), {});
    }

    void stop() override { state_.reset(); }

    GstFlowReturn chain(BufferPtr frame) override
    {
        State &state = *state_;
        if (state.sound)
            return state.sound->chain(frame.get());
        require(
            state.videoCaps != nullptr,
            "data came without caps; put decodebin before tensorconvert, or set the source's caps");
        adoptProperties();
        followOrientation(frame.get());
        const bool isRelinked = gst_pad_check_reconfigure(srcPad());
        if ((isRelinked || !state.negotiated) && !negotiate())
            return GST_FLOW_FLUSHING;
        if (isRelinked && state.isDeferred)
            state.isDeferred = queryFrameDemands(srcPad(), false).convertsItself;

        const ConvertSettings &settings = state.settings;
        const Occasion occasion{timeOf(frame.get()), settings.interval, settings.rate};
        const bool isDue = state.selector.admit(occasion);
        if (std::exchange(state.pool, frame->pool) != frame->pool)
            state.poolCanSpare = canSpare(frame->pool, state.framesHeld);
        // A copy would not be in the memory that other caps promise.
        if (!state.poolCanSpare && isInSystemMemory(state.videoCaps.get())) {
            frame = state.stored ? BufferPtr(gst_buffer_copy_deep(frame.get()))
                                 : plainCopy(state.info, frame.get(), state.copies);
        }

        auto source = std::make_shared<SourceFrame>(SourceFrame{
            std::move(frame), state.info, settings.input, orientation(), false, settings.user,
            settings.profile, state.framesDomain, state.stored, settings.isUntried});
        source->framing = settings.framing;
        std::optional<std::vector<Region>> regions;
        if (settings.framing.region == vision::RegionKind::Objects)
            regions = chooseObjects(*source, occasion, isDue);
        else if (isDue)
            regions = chooseArea(*source);
        source->skipped = !regions;
        const std::vector<Region> chosen = regions.value_or(std::vector<Region>());
        setSubjects(*source, chosen);
        const bool isDeferred = state.isDeferred || isCrowded(*source, chosen);
        // In a statement of its own, so that only the tensors hold the frame during the push.
        BufferPtr tensors = isDeferred
                                ? deferConversion(std::move(source), chosen, state.input)
                                : state.converter.convert(std::move(source), chosen, state.input);
        return push(std::move(tensors));
    }

    bool setSoundCaps(GstCaps *caps)
    {
        requireNoneRecut(sinkPad());
        if (state_->sound)
            return state_->sound->setCaps(caps);
        const auto announce = [this](GstCaps *tensors, GstClockTime latency) {
            if (latency_.exchange(latency) != latency)
                gst_element_post_message(element(), gst_message_new_latency(GST_OBJECT(element())));
            return pushCaps(tensors);
        };
        state_->sound = std::make_unique<SoundConverter>(
            SoundConverter::Host{srcPad(), properties(),
                                 [this](const Warning &warning) { warnOnce(warning); },
                                 [this](const std::string &message) { inform(message); }, announce},
            caps);
        return state_->sound->announce();
    }

    bool sinkEvent(EventPtr event) override
    {
        if (GST_EVENT_TYPE(event.get()) == GST_EVENT_CAPS && isSound(capsOf(event.get())))
            return setSoundCaps(capsOf(event.get()));
        // The others come on any thread.
        if (hasFlag(event.get(), GST_EVENT_TYPE_SERIALIZED) && state_->sound)
            state_->sound->watch(event.get());
        switch (GST_EVENT_TYPE(event.get())) {
        case GST_EVENT_STREAM_START:
            setTag(vision::Orientation::Identity);
            state_->hasTag = false;
            state_->selector = {};
            break;
        case GST_EVENT_FLUSH_STOP: state_->selector = {}; break;
        case GST_EVENT_CAPS:
            state_->sound.reset();
            latency_ = 0;
            require(expectsSound(srcPad(), properties().asSettings()) != true,
                    "this is video, but the model or these properties are for sound; link the "
                    "stream's sound to tensorconvert");
            requireReadable(capsOf(event.get()), sinkPad());
            state_->info = parseVideoCaps(capsOf(event.get()));
            state_->stored = storedFormatOf(capsOf(event.get()));
            state_->isWayClear = false;
            state_->videoCaps = ref(capsOf(event.get()));
            state_->framesDomain = domainOfFrames(sinkPad(), state_->videoCaps.get());
            adoptProperties();
            return negotiate();
        case GST_EVENT_SEGMENT: gst_event_copy_segment(event.get(), &state_->segment); break;
        case GST_EVENT_TAG:
            if (const auto tagged = orientationTag(event.get())) {
                setTag(remainingTurn(*tagged, sinkPad()));
                if (state_->tag != tagged)
                    event = retagged(event.get(), state_->tag);
                state_->hasTag = true;
            }
            break;
        default: break;
        }
        return ChainElement::sinkEvent(std::move(event));
    }

    bool sinkQuery(GstQuery *query) override
    {
        switch (GST_QUERY_TYPE(query)) {
        case GST_QUERY_CAPS: answerSinkCaps(query); return true;
        case GST_QUERY_ALLOCATION: {
            GstCaps *caps = nullptr;
            gboolean needPool = FALSE;
            gst_query_parse_allocation(query, &caps, &needPool);
            if (isSound(caps))
                return true;
            const FrameDemands demands = queryFrameDemands(srcPad(), needPool);
            state_->framesHeld = answerSourceAllocation(query, demands);
            state_->isDeferred = demands.convertsItself;
            // The source is about to configure its pool anew.
            state_->pool = nullptr;
            state_->poolCanSpare = true;
            return true;
        }
        default: return !isPropertiesQuery(query) && ChainElement::sinkQuery(query);
        }
    }

    bool srcQuery(GstQuery *query) override
    {
        if (isPropertiesQuery(query)) {
            answerProperties(query, properties().asSettings());
            return true;
        }
        if (isMediumQuery(query)) {
            const CapsPtr caps(gst_pad_get_current_caps(sinkPad()));
            answerIsSound(query, caps ? isSound(caps.get())
                                      : expectsSound(srcPad(), properties().asSettings()));
            return true;
        }
        if (GST_QUERY_TYPE(query) == GST_QUERY_LATENCY)
            return answerLatency(query);
        return answerRelayedCapsQuery(query, sinkPad()) || ChainElement::srcQuery(query);
    }

    /// A link asks without a filter, so of a file that has both, the model's medium is linked. A
    /// source that offers only the other is let in, so that it can be told why that is wrong.
    void answerSinkCaps(GstQuery *query)
    {
        GstCaps *offer = nullptr;
        gst_query_parse_caps(query, &offer);
        const auto lacks = [&](const CapsPtr &medium) {
            return offer && !gst_caps_can_intersect(offer, medium.get());
        };
        const Settings user = properties().asSettings();
        const std::optional<bool> isForSound = expectsSound(srcPad(), user);
        if (isForSound != true || lacks(soundCaps()))
            relayCapsQuery(query, srcPad());
        if (isForSound != false || lacks(anyVideoCaps()))
            addToCapsAnswer(query, welcomeSoundCaps(srcPad(), user).get());
    }

    bool answerLatency(GstQuery *query) const
    {
        if (!gst_pad_peer_query(sinkPad(), query))
            return false;
        gboolean isLive = FALSE;
        GstClockTime least = 0;
        GstClockTime most = 0;
        gst_query_parse_latency(query, &isLive, &least, &most);
        const GstClockTime own = latency_;
        gst_query_set_latency(query, isLive, least + own,
                              GST_CLOCK_TIME_IS_VALID(most) ? most + own : most);
        return true;
    }

    /// Whether it is better left to onnxinfer, which converts a few items at a time.
    bool isCrowded(const SourceFrame &source, std::span<const Region> regions) const
    {
        return regions.size() > 1 &&
               bytesOfTensors(source, regions, state_->input) > kBytesOfPart &&
               leadsOnlyTo(srcPad(), "onnxinfer");
    }

    vision::Orientation orientation() const
    {
        return state_->settings.orientation.value_or(state_->tag);
    }

    void followOrientation(GstBuffer *frame)
    {
        // An earlier stage has done this, and sent the tag.
        if (const auto exif = exifOrientationOf(frame);
            exif && !readResults(frame, frameWindow(state_->info, frame).picture)) {
            setTag(remainingTurn(*exif, sinkPad()));
            tagWith(srcPad(), state_->tag);
        } else if (!std::exchange(state_->hasTag, true) && !state_->settings.orientation) {
            requireNoTagLost(sinkPad());
        }
    }

    void setTag(vision::Orientation tag)
    {
        // A tensor of free size turns with the picture.
        if (std::exchange(state_->tag, tag) != tag)
            state_->negotiated = false;
    }

    /// Where timestamps do not tell, the frame rate does, or else the clock.
    GstClockTime timeOf(GstBuffer *frame)
    {
        const GstSegment &segment = state_->segment;
        const GstClockTime time =
            segment.format == GST_FORMAT_TIME
                ? gst_segment_to_running_time(&segment, GST_FORMAT_TIME, GST_BUFFER_PTS(frame))
                : GST_BUFFER_PTS(frame);
        const GstVideoInfo &info = state_->info;
        if (GST_CLOCK_TIME_IS_VALID(time))
            return state_->lastTime = time;
        if (info.fps_n <= 0) {
            if (state_->settings.rate.numerator > 0 && !isUpstreamLive().value_or(true))
                warnOnce({ONNX_INFER_WARNING_SETTING_UNUSED,
                          "frames have neither timestamps nor a frame rate, so inference-rate goes "
                          "by the clock; set a framerate in the caps, or use inference-interval"});
            return gst_util_get_timestamp();
        }
        return state_->lastTime += gst_util_uint64_scale_int(GST_SECOND, info.fps_d, info.fps_n);
    }

    CapsPtr preferredCaps() const
    {
        const CapsPtr peer(gst_pad_peer_query_caps(srcPad(), nullptr));
        CapsPtr caps = intersection(peer.get(), tensorCapsInAnyMemory().get());
        if (gst_caps_is_empty(caps.get())) {
            fail("the next element takes no tensors, but {}; put onnxinfer after tensorconvert",
                 toString(peer.get()));
        }
        return CapsPtr(gst_caps_fixate(caps.release()));
    }

    vision::InputChoice chooseInput(const ConvertSettings &settings, const CapsPtr &preferred) const
    {
        const vision::Orientation turn = settings.orientation.value_or(state_->tag);
        return chooseInputFor(preferred.get(), settings.input, settings.framing,
                              areaOf(settings.framing, state_->info, turn));
    }

    /// A mistake does not end a stream that is already running.
    void adoptProperties()
    {
        if (!properties().takeChanged())
            return;
        try {
            ConvertSettings settings =
                readConvertSettings(properties().asSettings(),
                                    queryModelSettings(srcPad()).value_or(vision::ModelSettings()));
            chooseInput(settings, preferredCaps());
            state_->settings = std::move(settings);
            state_->negotiated = false;
        } catch (const Error &error) {
            if (!gst_pad_has_current_caps(srcPad()))
                throw;
            warn({ONNX_INFER_WARNING_SETTINGS_REFUSED,
                  fmt::format("keeping the earlier settings: {}", error.what())});
        }
    }

    std::vector<Region> chooseArea(const SourceFrame &source)
    {
        if (!std::exchange(state_->isWayClear, true) && !source.results())
            requireNoneLostBetween(sinkPad(), srcPad());
        return regionsOfArea(source, state_->input);
    }

    /// Nothing if the frame is left out, or there is no telling what is in it.
    std::optional<std::vector<Region>> chooseObjects(SourceFrame &source, const Occasion &occasion,
                                                     bool isFrameDue)
    {
        const ConvertSettings &settings = state_->settings;
        source.regionLabels = state_->regionLabels;
        const auto results = source.results();
        if (!results) {
            requireNoneLost(sinkPad());
            warnOnce(
                {ONNX_INFER_WARNING_NO_RESULTS,
                 "region=objects, but no model has looked at the frame; put a detector and its "
                 "tensordecode before this element"});
            return std::nullopt;
        }
        // An object stands upright the way that its detector saw it.
        if (!settings.orientation)
            source.orientation = results->orientation.value_or(source.orientation);
        if (!isFrameDue && !results->liveTracks)
            return std::nullopt;
        for (const std::string &mistake : state_->labels.review(*results))
            warnOnce({ONNX_INFER_WARNING_UNKNOWN_LABEL, mistake});
        const vision::Rect visible = visibleRect(source);
        const vision::Rect area = areaOf(source).pixels;
        std::vector<Region> regions;
        for (const vision::Object &object : results->objects) {
            const auto rect = pixelsOf(boundsOf(object), visible);
            if (!rect || object.predicted || !state_->labels.admits(object.kind.label) ||
                (source.framing.area && !isCentredIn(object.box, area)))
                continue;
            Region &region = regions.emplace_back(Region{*rect, object.id});
            if (object.angle && object.box.w > 0 && object.box.h > 0)
                region.turned = {object.box, *object.angle};
        }
        if (results->liveTracks)
            state_->tracks.keepDue(regions, source, *results, occasion, isFrameDue);
        return regions;
    }

    /// If a caps filter asks for memory that the model does not use, the tensors are in system
    /// memory all the same: the stream must outlast a fallback.
    void useMemory(std::string_view feature)
    {
        const auto ifAsked = [&](const Domain &domain) {
            return domain && domain->capsFeature() == feature ? domain : nullptr;
        };
        const Domain frames = ifAsked(state_->framesDomain);
        if (const std::optional<Domain> ofModel = queryInputDomain(srcPad(), frames))
            state_->converter.use(ifAsked(*ofModel), true);
        else
            state_->converter.use(frames ? frames : openDomain(feature), false);
    }

    bool negotiate()
    {
        State &state = *state_;
        state.negotiated = false;
        const auto model = queryModelSettings(srcPad());
        if (!model)
            return false;
        state.settings = readConvertSettings(*state.settings.user, *model);
        state.regionLabels =
            std::make_shared<std::vector<std::string>>(state.settings.regionLabels);
        state.labels = vision::LabelFilter("region-labels", state.settings.regionLabels);
        const CapsPtr preferred = preferredCaps();
        state.input = chooseInput(state.settings, preferred);
        if (!state.input.defaults.empty()) {
            warnOnce(
                {ONNX_INFER_WARNING_GUESSED_INPUT,
                 fmt::format("guessing {}; if the model was trained otherwise its results will be "
                             "poor, so set these on tensorconvert or in a .modelinfo",
                             state.input.defaults)});
        }

        for (const std::string &warning : unusedSettings(state.settings))
            warnOnce({ONNX_INFER_WARNING_SETTING_UNUSED, warning});

        const Settings inForce = model->under(*state.settings.user);
        for (const auto &[name, entry] : inForce.entries())
            inform(fmt::format("{}={}, from {}", name, entry.text, entry.source));

        TensorInfo tensor = state.input.tensor;
        if (state.settings.framing.region == vision::RegionKind::Objects && state.input.elastic)
            tensor.type = state.input.elastic->declared();
        CapsPtr caps = makeTensorCaps({&tensor, 1}, state.input.layout, state.videoCaps.get());
        if (state.input.layout == Layout::Quantised)
            caps = withSteps(std::move(caps), parseTensorCaps(preferred.get()).steps);
        if (isInSystemMemory(preferred.get())) {
            state.converter.use(nullptr, false);
        } else {
            const char *feature =
                gst_caps_features_get_nth(gst_caps_get_features(preferred.get(), 0), 0);
            useMemory(feature);
            caps = inMemory(caps.get(), feature);
        }
        state.negotiated = pushCaps(caps.get());
        return state.negotiated;
    }

    std::unique_ptr<State> state_; // Only for the streaming thread.
    std::atomic<GstClockTime> latency_ = 0;
};

} // namespace

constexpr ElementDefinition kTensorConvert = {
    .name = "tensorconvert",
    .typeName = "GstTensorConvert",
    .longName = "Video or sound to tensors",
    .classification = "Filter/Converter/Video/Audio",
    .description =
        "Resizes, converts and normalises video, or cuts sound, for the model downstream",
    .sinkCaps = [] { return joined(joined(sourceVideoCaps(), refusableVideoCaps()), soundCaps()); },
    .srcCaps = tensorCapsInAnyMemory,
    .properties = convertProperties,
    .kind = kindOf<TensorConvert>(),
    .interface = gst_video_direction_get_type,
};

} // namespace onnxinfer::gst
