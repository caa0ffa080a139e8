// tensortrack: gives objects ids that hold, and predicts their boxes between inferences.
//
//   ... ! tensordecode ! tensortrack ! tensoroverlay ! ...
#include "engine/vision/track/tracker.h"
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
    void stop() override { tracker_ = {}; }

    BufferPtr transform(BufferPtr frame, const FrameContext &context) override
    {
        const vision::Rect picture = context.window.picture;
        auto results = readResults(frame.get(), picture);
        const bool hadResults = results.has_value();
        if (!results) {
            warnOnce(lackOfResults(sinkPad()));
            // Other detectors leave no trace on a frame in which they found nothing.
            results = vision::Results{.inferred = true};
        }

        const bool hadTracks = tracker_.hasTracks();
        if (properties().takeChanged())
            settings_ = trackerSettings(properties().asSettings());
        // Whoever stands there when a camera comes back may be someone else.
        if (context.followsBreak ||
            (GST_BUFFER_IS_DISCONT(frame.get()) && context.seconds > settings_.maxLostSeconds))
            tracker_.forget();
        tracker_.update(*results, picture.width, picture.height, context.seconds, settings_);
        // Other elements must learn of the boxes that it bridges, and of the tracks that end.
        if (hadResults || hadTracks) {
            frame = makeWritable(std::move(frame));
            writeResults(frame.get(), std::move(*results), picture, srcPad());
        }
        return frame;
    }

    vision::TrackerSettings settings_;
    vision::Tracker tracker_; // Only for the streaming thread.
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
