// tensorjson: one line of JSON for each frame.
//
//   ... ! tensordecode ! tensorjson ! filesink location=results.jsonl
#include "engine/vision/results/json.h"
#include "gst/core/capture_time.h"
#include "gst/core/video.h"
#include "gst/elements/chain_element.h"
#include "gst/elements/elements.h"
#include "gst/library/metas/results_meta.h"
#include "gst/protocol/lost_results.h"

namespace onnxinfer::gst {
namespace {

CapsPtr lineCaps()
{
    return CapsPtr(gst_caps_new_empty_simple("application/x-ndjson"));
}

class TensorJson : public ChainElement {
public:
    using ChainElement::ChainElement;

private:
    struct State {
        State() { gst_segment_init(&segment, GST_FORMAT_UNDEFINED); }

        GstSegment segment;
        uint64_t lines = 0;
        /// Only the size is filled in.
        GstVideoInfo info{};
        std::string orientation;
        std::optional<bool> live;
    };

    void start() override { state_ = {}; }

    GstFlowReturn chain(BufferPtr frame) override
    {
        const std::string text = describe(frame.get()) + '\n';
        BufferPtr line(gst_buffer_new_memdup(text.data(), text.size()));
        GST_BUFFER_PTS(line.get()) = GST_BUFFER_PTS(frame.get());
        GST_BUFFER_DTS(line.get()) = GST_BUFFER_DTS(frame.get());
        GST_BUFFER_DURATION(line.get()) = GST_BUFFER_DURATION(frame.get());
        if (GST_BUFFER_IS_DISCONT(frame.get()))
            GST_BUFFER_FLAG_SET(line.get(), GST_BUFFER_FLAG_DISCONT);
        // The push may block, and the frame's pool should not wait for it.
        frame.reset();
        const GstFlowReturn flow = push(std::move(line));
        state_.lines += flow != GST_FLOW_FLUSHING;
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
        case GST_EVENT_SEGMENT: gst_event_copy_segment(event.get(), &state_.segment); break;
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
        state_.info = parseVideoSize(capsOf(event));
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

    std::string describe(GstBuffer *frame)
    {
        const auto convertPts = [&](auto *conversion) {
            return state_.segment.format == GST_FORMAT_TIME
                       ? conversion(&state_.segment, GST_FORMAT_TIME, GST_BUFFER_PTS(frame))
                       : GST_CLOCK_TIME_NONE;
        };
        vision::FrameRecord record{.number = state_.lines,
                                   .width = state_.info.width,
                                   .height = state_.info.height,
                                   .orientation = state_.orientation};
        if (const auto pts = convertPts(gst_segment_to_stream_time); GST_CLOCK_TIME_IS_VALID(pts))
            record.pts = pts;
        if (isLive())
            record.time = captureTime(element(), frame, convertPts(gst_segment_to_running_time));

        const auto results = readResults(frame, frameWindow(state_.info, frame).picture);
        if (!results)
            warnOnce(lackOfResults(sinkPad()));
        return vision::toJson(record, results.value_or(vision::Results{}));
    }

    State state_; // Only for the streaming thread.
};

} // namespace

constexpr ElementDefinition kTensorJson = {
    .name = "tensorjson",
    .typeName = "GstTensorJson",
    .longName = "Results as JSON Lines",
    .classification = "Converter/Metadata/Video",
    .description = "Writes what models found in each frame as one line of JSON",
    .sinkCaps = anyVideoCaps,
    .srcCaps = lineCaps,
    .kind = kindOf<TensorJson>(),
};

} // namespace onnxinfer::gst
