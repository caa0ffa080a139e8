// tensorjson: one line of JSON for each frame, or for those that matter.
//
//   ... ! tensordecode ! tensorjson ! filesink location=results.jsonl
#include "engine/vision/results/json.h"
#include "gst/core/caps_features.h"
#include "gst/core/capture_time.h"
#include "gst/core/sound.h"
#include "gst/core/video.h"
#include "gst/elements/chain_element.h"
#include "gst/elements/elements.h"
#include "gst/library/metas/results_meta.h"
#include "gst/protocol/closing_event.h"
#include "gst/protocol/lost_results.h"

#include <algorithm>
#include <utility>

namespace onnxinfer::gst {
namespace {

CapsPtr lineCaps()
{
    return CapsPtr(gst_caps_new_empty_simple("application/x-ndjson"));
}

struct LineSettings {
    enum class Lines : uint8_t { Frames, Inferred, Events };

    Lines lines = Lines::Frames;
    vision::JsonKeys omitted;

    bool wantsLineFor(const vision::Results &results) const
    {
        if (lines == Lines::Frames || !results.events.empty())
            return true;
        const auto looked = [](const vision::Stage &stage) {
            return stage.sawWholeFrame || !stage.sawObjects.empty();
        };
        return lines == Lines::Inferred &&
               (results.inferred || std::ranges::any_of(results.stages, looked));
    }
};

LineSettings lineSettings(const Settings &settings)
{
    using enum LineSettings::Lines;
    return {settings.choice<LineSettings::Lines>("lines").value_or(Frames),
            withContext("omit", [&] { return vision::JsonKeys(settings.list("omit")); })};
}

class TensorJson : public ChainElement {
public:
    using ChainElement::ChainElement;

private:
    struct Timestamps {
        GstClockTime pts = GST_CLOCK_TIME_NONE;
        GstClockTime dts = GST_CLOCK_TIME_NONE;
        GstClockTime duration = GST_CLOCK_TIME_NONE;
    };

    struct State {
        State() { gst_segment_init(&segment, GST_FORMAT_UNDEFINED); }

        GstSegment segment;
        uint64_t frames = 0;
        /// Only the size is filled in.
        GstVideoInfo info{};
        std::string orientation;
        std::optional<bool> live;
        /// These two are the latest frame's.
        vision::FrameRecord record;
        Timestamps stamps;
        /// Whether there was a discontinuity since the last line.
        bool discont = false;
    };

    void start() override
    {
        state_ = {};
        properties().takeChanged();
        settings_ = lineSettings(properties().asSettings());
    }

    GstFlowReturn chain(BufferPtr frame) override
    {
        updateSettings();
        const vision::Results results = resultsOf(frame.get());
        state_.record = recordOf(frame.get());
        state_.stamps = {GST_BUFFER_PTS(frame.get()), GST_BUFFER_DTS(frame.get()),
                         GST_BUFFER_DURATION(frame.get())};
        state_.discont |= GST_BUFFER_IS_DISCONT(frame.get());
        // The push may block, and the frame's pool should not wait for it.
        frame.reset();
        const GstFlowReturn flow = settings_.wantsLineFor(results) ? pushLine(results) : pushGap();
        state_.frames += flow != GST_FLOW_FLUSHING;
        return flow;
    }

    bool sinkEvent(EventPtr event) override
    {
        switch (GST_EVENT_TYPE(event.get())) {
        case GST_EVENT_STREAM_START:
            state_.orientation.clear();
            state_.live.reset();
            break;
        case GST_EVENT_CAPS: return readCaps(event.get());
        case GST_EVENT_SEGMENT:
            gst_event_copy_segment(event.get(), &state_.segment);
            state_.segment.position = state_.segment.start;
            state_.stamps = {};
            break;
        case GST_EVENT_CUSTOM_DOWNSTREAM:
            if (auto closing = parseClosingEvent(event.get()))
                return pushClosingLine(std::move(*closing));
            break;
        case GST_EVENT_TAG: readOrientation(event.get()); break;
        default: break;
        }
        return push(std::move(event));
    }

    bool sinkQuery(GstQuery *query) override
    {
        if (GST_QUERY_TYPE(query) == GST_QUERY_ALLOCATION) {
            // We read no pixels, so nobody need copy them into a plainer layout for us.
            gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, nullptr);
            gst_query_add_allocation_meta(query, GST_VIDEO_CROP_META_API_TYPE, nullptr);
            return true;
        }
        // Nothing downstream holds a frame.
        return GST_QUERY_TYPE(query) == GST_QUERY_DRAIN || ChainElement::sinkQuery(query);
    }

    bool readCaps(GstEvent *event)
    {
        state_.info = isSound(capsOf(event)) ? GstVideoInfo() : parseVideoSize(capsOf(event));
        return gst_pad_has_current_caps(srcPad()) ||
               push(EventPtr(gst_event_new_caps(lineCaps().get())));
    }

    void readOrientation(GstEvent *event)
    {
        GstTagList *tags = nullptr;
        gst_event_parse_tag(event, &tags);
        if (const char *name = nullptr;
            gst_tag_list_peek_string_index(tags, GST_TAG_IMAGE_ORIENTATION, 0, &name))
            state_.orientation = name;
    }

    bool isLive()
    {
        if (!state_.live)
            state_.live = isUpstreamLive();
        return state_.live.value_or(false);
    }

    void updateSettings()
    {
        if (!properties().takeChanged())
            return;
        try {
            settings_ = lineSettings(properties().asSettings());
        } catch (const Error &error) {
            warn({ONNX_INFER_WARNING_SETTINGS_REFUSED,
                  fmt::format("keeping the earlier settings: {}", error.what())});
        }
    }

    vision::Results resultsOf(GstBuffer *frame)
    {
        auto results = readResults(frame, frameWindow(state_.info, frame).picture);
        if (!results)
            warnOnce(lackOfResults(sinkPad()));
        return std::move(results).value_or(vision::Results{});
    }

    vision::FrameRecord recordOf(GstBuffer *frame)
    {
        const auto convertPts = [&](auto *conversion) {
            return state_.segment.format == GST_FORMAT_TIME
                       ? conversion(&state_.segment, GST_FORMAT_TIME, GST_BUFFER_PTS(frame))
                       : GST_CLOCK_TIME_NONE;
        };
        vision::FrameRecord record{.number = state_.frames,
                                   .width = state_.info.width,
                                   .height = state_.info.height,
                                   .orientation = state_.orientation};
        if (const auto pts = convertPts(gst_segment_to_stream_time); GST_CLOCK_TIME_IS_VALID(pts))
            record.pts = pts;
        if (isLive())
            record.time = captureTime(element(), frame, convertPts(gst_segment_to_running_time));
        return record;
    }

    /// With the record and the timestamps of the latest frame.
    GstFlowReturn pushLine(const vision::Results &results)
    {
        const std::string text = toJson(state_.record, results, {}, settings_.omitted) + '\n';
        BufferPtr line(gst_buffer_new_memdup(text.data(), text.size()));
        GST_BUFFER_PTS(line.get()) = state_.stamps.pts;
        GST_BUFFER_DTS(line.get()) = state_.stamps.dts;
        GST_BUFFER_DURATION(line.get()) = state_.stamps.duration;
        if (std::exchange(state_.discont, false))
            GST_BUFFER_FLAG_SET(line.get(), GST_BUFFER_FLAG_DISCONT);
        return push(std::move(line));
    }

    /// In place of a line, so that sinks preroll and muxers do not wait.
    GstFlowReturn pushGap()
    {
        // Unlike a frame, a gap must have a time.
        if (GST_CLOCK_TIME_IS_VALID(state_.stamps.pts))
            state_.segment.position = state_.stamps.pts;
        if (push(EventPtr(gst_event_new_gap(state_.segment.position, state_.stamps.duration))))
            return GST_FLOW_OK;

        // An event is refused without a reason, but upstream stops only if it is given one.
        const ObjectPtr<GstPad> peer(gst_pad_get_peer(srcPad()));
        if (!peer)
            return GST_FLOW_NOT_LINKED;
        if (GST_PAD_IS_FLUSHING(srcPad()) || GST_PAD_IS_FLUSHING(peer.get()))
            return GST_FLOW_FLUSHING;
        return GST_PAD_IS_EOS(peer.get()) ? GST_FLOW_EOS : GST_FLOW_OK;
    }

    bool pushClosingLine(vision::Results closing)
    {
        const vision::Results results{.events = std::move(closing.events),
                                      .rules = std::move(closing.rules)};
        if (state_.frames == 0 || !settings_.wantsLineFor(results))
            return true;
        state_.record.number = state_.frames;
        return pushLine(results) == GST_FLOW_OK;
    }

    // Both only for the streaming thread.
    LineSettings settings_;
    State state_;
};

} // namespace

constexpr ElementDefinition kTensorJson = {
    .name = "tensorjson",
    .typeName = "GstTensorJson",
    .longName = "Results as JSON Lines",
    .classification = "Converter/Metadata/Video/Audio",
    .description =
        "Writes what models found in each frame, or window of sound, as one line of JSON",
    .sinkCaps = [] { return joined(anyVideoCaps(), soundCaps()); },
    .srcCaps = lineCaps,
    .properties = [] { return propertiesOf(Setting::Owner::Json); },
    .kind = kindOf<TensorJson>(),
};

} // namespace onnxinfer::gst
