// tensorevents: says what tracks do at lines and in zones, and counts them.
//
//   ... ! tensordecode ! tensortrack ! tensorevents rules=shop.rules ! tensorjson ! ...
#include "engine/vision/events/monitor.h"
#include "engine/vision/results/label_filter.h"
#include "gst/core/frame_sharing.h"
#include "gst/elements/elements.h"
#include "gst/elements/tensorevents/rules_source.h"
#include "gst/elements/transform_element.h"
#include "gst/library/metas/results_meta.h"
#include "gst/protocol/closing_event.h"
#include "gst/protocol/event_message.h"
#include "gst/protocol/lost_results.h"

#include <utility>

namespace onnxinfer::gst {
namespace {

class TensorEvents : public TransformElement {
public:
    using TransformElement::TransformElement;

private:
    struct State {
        GstClockTime time = GST_CLOCK_TIME_NONE;
        RulesSource source;
        vision::Monitor monitor;
        std::vector<vision::LabelFilter> labels;
        bool hasOnlyMasks = false;
        std::optional<bool> isFromFile;
        /// A file's newest frame waits for the next, since its last must carry the last exits.
        BufferPtr held;
        vision::Rect heldPicture;
    };

    void start() override
    {
        properties().takeChanged();
        readRules();
    }

    void stop() override
    {
        endTracks({});
        state_ = {};
    }

    BufferPtr transform(BufferPtr frame, const FrameContext &context) override
    {
        followRules();
        const vision::Rect picture = context.window.picture;
        auto results = readResults(frame.get(), picture);
        if (!results) {
            warnOnce(lackOfResults(sinkPad()));
            // Other detectors leave no trace on a frame in which they found nothing.
            results = vision::Results{.inferred = true};
        }
        review(*results);

        if (context.followsBreak)
            state_.monitor.endTracks();
        state_.time = context.streamTime;
        const size_t earlier = results->events.size();
        const vision::Orientation orientation = results->orientation.value_or(context.orientation);
        state_.monitor.update(*results,
                              fromUprightFractions(orientation, picture.width, picture.height),
                              context.seconds);
        postEvents(element(), std::span(results->events).subspan(earlier), state_.time);

        frame = writableFrame(std::move(frame));
        writeRemarks(frame.get(), std::move(*results), picture, srcPad());
        state_.heldPicture = picture;
        return isFromFile() ? std::exchange(state_.held, std::move(frame)) : std::move(frame);
    }

    void watch(GstEvent *event) override
    {
        switch (GST_EVENT_TYPE(event)) {
        case GST_EVENT_STREAM_GROUP_DONE:
        case GST_EVENT_EOS: closeStream(); break;
        case GST_EVENT_STREAM_START: state_.isFromFile.reset(); break;
        case GST_EVENT_FLUSH_STOP: state_.held.reset(); break;
        case GST_EVENT_TAG:
            // A file's last tags come after its last frame, which must stay.
            if (orientationTag(event).value_or(taggedOrientation()) == taggedOrientation())
                return;
            break;
        default: break;
        }
        if (hasFlag(event, GST_EVENT_TYPE_SERIALIZED))
            drain();
    }

    void drain() override
    {
        if (state_.held)
            gst_pad_push(srcPad(), state_.held.release());
    }

    void readRules()
    {
        std::vector<vision::Rule> rules =
            state_.source.read(properties().asSettings().text("rules"));
        state_.labels.clear();
        for (const vision::Rule &rule : rules)
            state_.labels.emplace_back(fmt::format("the rule '{}'", rule.name), rule.labels);
        state_.hasOnlyMasks =
            !rules.empty() && std::ranges::all_of(rules, [](const vision::Rule &rule) {
                return rule.kind == vision::Rule::Kind::Mask;
            });
        state_.monitor.setRules(std::move(rules));
    }

    /// A mistake does not end a stream that is already running.
    void followRules()
    {
        try {
            if (properties().takeChanged() || state_.source.hasChanged())
                readRules();
        } catch (const Error &error) {
            warn({ONNX_INFER_WARNING_SETTINGS_REFUSED,
                  fmt::format("keeping the earlier rules: {}", error.what())});
        }
    }

    void review(const vision::Results &results)
    {
        for (vision::LabelFilter &labels : state_.labels) {
            for (const std::string &mistake : labels.review(results))
                warnOnce({ONNX_INFER_WARNING_UNKNOWN_LABEL, mistake});
        }
        if (results.liveTracks || state_.hasOnlyMasks)
            return;
        constexpr std::string_view untracked = "objects have no tracks, so nothing can be counted; "
                                               "put tensortrack before tensorevents";
        for (const vision::Object &object : results.objects) {
            if (object.trackId || object.parentId)
                continue;
            // Another tracker may take a few frames to give its own boxes ids.
            require(object.kind.stage < 0, "{}", untracked);
            warnOnce({ONNX_INFER_WARNING_NO_RESULTS, std::string(untracked)});
        }
    }

    /// Nobody waits for a file's frames. An application that pushes its own may well do so.
    bool isFromFile()
    {
        if (!state_.isFromFile) {
            const QueryPtr query(gst_query_new_seeking(GST_FORMAT_TIME));
            gboolean isSeekable = FALSE;
            if (gst_pad_peer_query(sinkPad(), query.get()))
                gst_query_parse_seeking(query.get(), nullptr, &isSeekable, nullptr, nullptr);
            state_.isFromFile = isSeekable && !isUpstreamLive().value_or(true);
        }
        return *state_.isFromFile;
    }

    vision::Results endTracks(vision::Results results)
    {
        const size_t earlier = results.events.size();
        state_.monitor.endTracks();
        state_.monitor.report(results);
        postEvents(element(), std::span(results.events).subspan(earlier), state_.time);
        return results;
    }

    void closeStream()
    {
        const auto last =
            state_.held ? readResults(state_.held.get(), state_.heldPicture) : std::nullopt;
        vision::Results results = endTracks(last.value_or(vision::Results()));
        if (state_.held) {
            writeRemarks(state_.held.get(), std::move(results), state_.heldPicture, srcPad());
            drain();
        } else if (!results.events.empty()) {
            gst_pad_push_event(srcPad(), makeClosingEvent(std::move(results)).release());
        }
    }

    State state_; // Only for the streaming thread.
};

} // namespace

constexpr ElementDefinition kTensorEvents = {
    .name = "tensorevents",
    .typeName = "GstTensorEvents",
    .longName = "Lines, zones and masks",
    .classification = "Filter/Analyzer/Video",
    .description = "Says when tracked objects cross lines, enter zones and loiter, and counts them",
    .sinkCaps = anyVideoCaps,
    .srcCaps = anyVideoCaps,
    .properties = [] { return propertiesOf(Setting::Owner::Events); },
    .kind = kindOf<TensorEvents>(),
};

} // namespace onnxinfer::gst
