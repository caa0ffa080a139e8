// tensorconvert: video -> the input tensors of the model downstream.
//
//   ... ! decodebin ! tensorconvert color-order=bgr scale=1 ! onnxinfer model=m.onnx ! ...
#include "gst/core/results_meta.h"
#include "gst/elements.h"
#include "gst/inference/convert_settings.h"
#include "gst/inference/frame_selector.h"
#include "gst/link/frame_converter.h"
#include "gst/link/frame_copy.h"
#include "gst/link/relay.h"

#include <cmath>
#include <utility>

namespace onnxinfer::gst {
namespace {

/// The whole pixels nearest to `box` that lie in `bounds`. A sliver still gets one.
std::optional<vision::Rect> pixelsOf(const vision::Box &box, const vision::Rect &bounds)
{
    const auto span = [](float start, float length, int least, int most) {
        if (!(start < float(most) && start + length > float(least)))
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

std::vector<Region> regionsOf(const SourceFrame &source, const ConvertSettings &settings)
{
    if (source.skipped)
        return {};
    const vision::Rect visible = visibleRect(source);
    if (settings.region == RegionKind::Frame)
        return {{visible}};

    std::vector<Region> regions;
    const vision::Results *results = findResults(source.buffer.get());
    if (!results)
        return regions;
    for (const vision::Object &object : results->objects) {
        const bool wanted = settings.regionLabels.empty() ||
                            std::ranges::count(settings.regionLabels, object.kind.label) > 0;
        if (const auto rect = pixelsOf(object.box, visible); rect && wanted)
            regions.push_back({*rect, object.id});
    }
    return regions;
}

/// The most buffers that a frame's pool can have, or 0 if there is no limit.
unsigned poolLimit(GstBuffer *frame)
{
    if (!frame->pool)
        return 0;
    const Handle<GstStructure, gst_structure_free> config(gst_buffer_pool_get_config(frame->pool));
    guint most = 0;
    gst_buffer_pool_config_get_params(config.get(), nullptr, nullptr, nullptr, &most);
    return most;
}

class TensorConvert : public Element {
public:
    explicit TensorConvert(GstElement *element) : Element(element)
    {
        // Caps that only the far end refuses come in, so that it can say why.
        GST_PAD_SET_ACCEPT_TEMPLATE(sinkPad());
        GST_PAD_SET_ACCEPT_INTERSECT(sinkPad());
    }

private:
    struct Stream {
        Stream() { gst_segment_init(&segment, GST_FORMAT_UNDEFINED); }

        ConvertSettings settings;
        CapsPtr videoCaps;
        GstVideoInfo info{};
        GstSegment segment;
        vision::Orientation tag = vision::Orientation::Identity;
        vision::InputChoice input;
        bool negotiated = false;
        bool defaultsAnnounced = false;
        /// By the elements after this one, once the source has asked.
        unsigned framesHeld = 0;
        FrameSelector selector;
        FrameConverter converter;
        BufferPool copies;
    };

    void start() override
    {
        stream_ = std::make_unique<Stream>();
        properties().takeChanged();
        stream_->settings = readConvertSettings(properties());
    }

    void stop() override { stream_.reset(); }

    GstFlowReturn chain(BufferPtr frame) override
    {
        Stream &stream = *stream_;
        require(stream.videoCaps != nullptr, "a frame came before its caps; set the source's caps");
        const bool reconfigure = gst_pad_check_reconfigure(srcPad());
        if ((properties().takeChanged() || reconfigure || !stream.negotiated) && !negotiate())
            return GST_FLOW_FLUSHING;

        const ConvertSettings &settings = stream.settings;
        const bool skipped =
            !stream.selector.admit(timeOf(frame.get()), settings.interval, settings.rate);
        // The source needs one buffer to fill besides those that are held.
        if (const unsigned limit = poolLimit(frame.get()); limit != 0 && limit <= stream.framesHeld)
            frame = plainCopy(stream.info, frame.get(), stream.copies);

        std::shared_ptr<const SourceFrame> source(
            new SourceFrame{std::move(frame), stream.info, settings.input, orientation(), skipped});
        const std::vector<Region> regions = regionsOf(*source, settings);
        // In a statement of its own, so that only the tensors hold the frame during the push.
        BufferPtr tensors = stream.converter.convert(std::move(source), regions, stream.input);
        return push(std::move(tensors));
    }

    bool sinkEvent(EventPtr event) override
    {
        switch (GST_EVENT_TYPE(event.get())) {
        case GST_EVENT_STREAM_START:
            setTag(vision::Orientation::Identity);
            stream_->selector = {};
            break;
        case GST_EVENT_FLUSH_STOP: stream_->selector = {}; break;
        case GST_EVENT_CAPS:
            stream_->info = parseVideoCaps(capsOf(event.get()));
            stream_->videoCaps = ref(capsOf(event.get()));
            return negotiate();
        case GST_EVENT_SEGMENT: gst_event_copy_segment(event.get(), &stream_->segment); break;
        case GST_EVENT_TAG: setTag(orientationTag(event.get()).value_or(stream_->tag)); break;
        default: break;
        }
        return Element::sinkEvent(std::move(event));
    }

    bool sinkQuery(GstQuery *query) override
    {
        switch (GST_QUERY_TYPE(query)) {
        case GST_QUERY_CAPS: relayCapsQuery(query, srcPad()); return true;
        case GST_QUERY_ALLOCATION: {
            gboolean needPool = FALSE;
            gst_query_parse_allocation(query, nullptr, &needPool);
            stream_->framesHeld =
                answerSourceAllocation(query, queryFrameDemands(srcPad(), needPool));
            return true;
        }
        default: return Element::sinkQuery(query);
        }
    }

    bool srcQuery(GstQuery *query) override
    {
        return answerRelayedCapsQuery(query, sinkPad()) || Element::srcQuery(query);
    }

    vision::Orientation orientation() const
    {
        return stream_->settings.orientation.value_or(stream_->tag);
    }

    void setTag(vision::Orientation tag)
    {
        // A tensor of free size turns with the picture.
        if (std::exchange(stream_->tag, tag) != tag)
            stream_->negotiated = false;
    }

    GstClockTime timeOf(GstBuffer *frame) const
    {
        const GstSegment &segment = stream_->segment;
        const GstClockTime time =
            segment.format == GST_FORMAT_TIME
                ? gst_segment_to_running_time(&segment, GST_FORMAT_TIME, GST_BUFFER_PTS(frame))
                : GST_BUFFER_PTS(frame);
        return GST_CLOCK_TIME_IS_VALID(time) ? time : gst_util_get_timestamp();
    }

    CapsPtr preferredCaps() const
    {
        const CapsPtr peer(gst_pad_peer_query_caps(srcPad(), nullptr));
        CapsPtr caps(
            gst_caps_intersect_full(peer.get(), anyTensorCaps().get(), GST_CAPS_INTERSECT_FIRST));
        if (gst_caps_is_empty(caps.get())) {
            fail("the next element takes no tensors, but {}; put onnxinfer after tensorconvert",
                 toString(peer.get()));
        }
        return CapsPtr(gst_caps_fixate(caps.release()));
    }

    bool negotiate()
    {
        Stream &stream = *stream_;
        stream.negotiated = false;
        stream.settings = readConvertSettings(properties());

        const CapsPtr preferred = preferredCaps();
        const bool hasModel =
            gst_structure_has_field(gst_caps_get_structure(preferred.get(), 0), "shapes");
        const TensorInfo anyPicture{"image",
                                    {DataType::Float32, {1, kFreeAxis, kFreeAxis, kFreeAxis}}};
        const TensorCaps wanted = parseTensorCaps(preferred.get(), {&anyPicture, 1});
        stream.input = vision::chooseInput(wanted.tensors, wanted.layout, stream.settings.input,
                                           uprightSize(stream.info, orientation()),
                                           hasModel ? vision::kUsualSizeStep : 1);
        announceDefaults();

        const CapsPtr caps =
            makeTensorCaps({&stream.input.tensor, 1}, wanted.layout, stream.videoCaps.get());
        stream.negotiated = pushCaps(caps.get());
        return stream.negotiated;
    }

    void announceDefaults()
    {
        const std::string &defaults = stream_->input.defaults;
        if (!defaults.empty() && !std::exchange(stream_->defaultsAnnounced, true)) {
            warn(fmt::format("guessing {}; if the model was trained otherwise its results will be "
                             "poor, so set these on tensorconvert",
                             defaults));
        }
    }

    std::unique_ptr<Stream> stream_; // Only for the streaming thread.
};

} // namespace

constexpr ElementDefinition kTensorConvert = {
    .name = "tensorconvert",
    .typeName = "OnnxInferTensorConvert",
    .longName = "Video to tensors",
    .classification = "Filter/Converter/Video",
    .description = "Resizes, converts and normalises video for the model downstream",
    .sinkCaps = readableVideoCaps,
    .srcCaps = anyTensorCaps,
    .properties = convertProperties,
    .create = createElement<TensorConvert>,
    .interface = gst_video_direction_get_type,
};

} // namespace onnxinfer::gst
