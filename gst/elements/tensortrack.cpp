// tensortrack: gives objects ids that hold, and predicts their boxes between inferences.
//
//   ... ! tensordecode ! tensortrack ! tensoroverlay ! ...
#include "engine/vision/track/tracker.h"
#include "gst/core/frame_timer.h"
#include "gst/core/video.h"
#include "gst/elements/elements.h"
#include "gst/elements/transform_element.h"
#include "gst/library/metas/results_meta.h"
#include "gst/protocol/lost_results.h"

namespace onnxinfer::gst {
namespace {

vision::TrackerSettings trackerSettings(const Settings &settings)
{
    return {.confidentScore = settings.inForce<double>("confident-score"),
            .maxLostSeconds = settings.inForce<double>("max-lost-ms") / 1000,
            .confirmSeconds = settings.inForce<double>("confirm-ms") / 1000,
            .stillSeconds = settings.inForce<double>("still-ms") / 1000,
            .predict = settings.inForce<bool>("predict")};
}

class TensorTrack : public TransformElement {
public:
    using TransformElement::TransformElement;

private:
    struct State {
        std::optional<GstVideoInfo> info;
        FrameTimer timer;
        vision::Tracker tracker;
    };

    void stop() override { state_ = {}; }

    BufferPtr transform(BufferPtr frame) override
    {
        if (!state_.info)
            fail("a frame came before its caps; set the source's caps");
        const vision::Rect picture = frameWindow(*state_.info, frame.get()).picture;
        auto results = readResults(frame.get(), picture);
        const bool hadResults = results.has_value();
        if (!results) {
            warnOnce(lackOfResults(sinkPad()));
            // Other detectors leave no trace on a frame in which they found nothing.
            results = vision::Results{.inferred = true};
        }

        const bool hadTracks = state_.tracker.hasTracks();
        const std::optional<double> seconds = state_.timer.step(frame.get());
        if (properties().takeChanged())
            settings_ = trackerSettings(properties().asSettings());
        // Whoever stands there when a camera comes back may be someone else.
        if (!seconds || (GST_BUFFER_IS_DISCONT(frame.get()) && *seconds > settings_.maxLostSeconds))
            state_.tracker.forget();
        state_.tracker.update(*results, picture.width, picture.height, seconds.value_or(0),
                              settings_);
        // Other elements must learn of the boxes that it bridges, and of the tracks that end.
        if (hadResults || hadTracks) {
            frame = makeWritable(std::move(frame));
            writeResults(frame.get(), std::move(*results), picture, srcPad());
        }
        return frame;
    }

    void setCaps(GstCaps *caps) override
    {
        state_.info = parseVideoSize(caps);
        state_.timer.setFrameRate(caps);
    }

    void watch(GstEvent *event) override
    {
        switch (GST_EVENT_TYPE(event)) {
        case GST_EVENT_STREAM_START:
        case GST_EVENT_FLUSH_STOP: state_.tracker.forget(); break;
        case GST_EVENT_SEGMENT: state_.timer.setSegment(event); break;
        default: break;
        }
    }

    vision::TrackerSettings settings_;
    State state_; // Only for the streaming thread.
};

} // namespace

constexpr ElementDefinition kTensorTrack = {
    .name = "tensortrack",
    .typeName = "GstTensorTrack",
    .longName = "Object tracker",
    .classification = "Filter/Analyzer/Video",
    .description = "Gives objects ids that hold, and predicts their boxes between inferences",
    .sinkCaps = anyVideoCaps,
    .srcCaps = anyVideoCaps,
    .properties = [] { return propertiesOf(Setting::Owner::Track); },
    .kind = kindOf<TensorTrack>(),
};

} // namespace onnxinfer::gst
