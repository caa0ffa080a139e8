// tensortrack: gives objects ids that hold, and predicts their boxes between inferences.
//
//   ... ! tensordecode ! tensortrack ! tensoroverlay ! ...
#include "engine/vision/track/tracker.h"
#include "gst/core/frame_sharing.h"
#include "gst/core/unpacking.h"
#include "gst/elements/elements.h"
#include "gst/elements/transform_element.h"
#include "gst/library/metas/results_meta.h"
#include "gst/library/metas/track_times.h"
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
    void stop() override
    {
        tracker_ = {};
        readableCaps_.reset();
        times_.clear();
    }

    void watch(GstEvent *event) override
    {
        if (GST_EVENT_TYPE(event) != GST_EVENT_CAPS)
            return;
        GstCaps *caps = capsOf(event);
        const bool isReadable =
            storedFormatOf(caps) || gst_caps_can_intersect(caps, plainVideoCaps().get());
        readableCaps_ = isReadable ? ref(caps) : nullptr;
    }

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
        if (context.followsBreak)
            tracker_.forget();
        // Whoever stands there when a camera comes back may be someone else.
        else if (GST_BUFFER_IS_DISCONT(frame.get()) && context.seconds > settings_.maxLostSeconds)
            tracker_.interrupt();
        track(frame.get(), *results, picture, context.seconds);
        // Other elements must learn of the boxes that it bridges, and of the tracks that end.
        if (hadResults || hadTracks) {
            frame = writableFrame(std::move(frame));
            noteTrackTimes(frame.get(), *results, context.runningTime, times_);
            writeResults(frame.get(), std::move(*results), picture, srcPad());
        }
        return frame;
    }

    void track(GstBuffer *frame, vision::Results &results, const vision::Rect &picture,
               double seconds)
    {
        std::optional<ReadableFrame> readable;
        vision::FramePixels pixels;
        vision::PixelSource source;
        if (readableCaps_) {
            source = [&]() -> const vision::FramePixels * {
                try {
                    pixels = {readable.emplace(readableCaps_.get(), frame).pixels(), picture};
                    return &pixels;
                } catch (const Error &) {
                    // Boxes can be tracked without pixels, so these need not be there.
                    return nullptr;
                }
            };
        }
        tracker_.update(results, picture.width, picture.height, seconds, settings_, source);
    }

    /// Null if the frames lie on a device.
    CapsPtr readableCaps_;
    vision::TrackerSettings settings_;
    // Only for the streaming thread.
    vision::Tracker tracker_;
    TrackTimes times_;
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
