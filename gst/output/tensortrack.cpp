// tensortrack: gives objects ids that hold, and predicts their boxes between inferences.
//
//   ... ! tensordecode ! tensortrack ! tensoroverlay ! ...
#include "engine/vision/tracking/tracker.h"
#include "gst/core/any_video.h"
#include "gst/elements.h"
#include "gst/library/metas/results_meta.h"
#include "gst/output/frame_timer.h"

namespace onnxinfer::gst {
namespace {

constexpr vision::TrackerSettings kTrackerDefaults;
constexpr auto kDefaultMaxLostMs = unsigned(kTrackerDefaults.maxLostSeconds * 1000);

std::vector<GParamSpec *> trackProperties()
{
    return {
        g_param_spec_uint("max-lost-ms", "Longest absence",
                          "How long an object that is no longer found keeps its id", 0, G_MAXUINT,
                          kDefaultMaxLostMs, kMutablePlaying),
        g_param_spec_double("confident-score", "Confident score",
                            "Objects that score at least this have the first pick of the tracks", 0,
                            1, kTrackerDefaults.confidentScore, kMutablePlaying),
        g_param_spec_boolean("predict", "Predict",
                             "Add predicted boxes to frames that a model skipped",
                             kTrackerDefaults.predict, kMutablePlaying),
    };
}

vision::TrackerSettings trackerSettings(const Properties &properties)
{
    return {.confidentScore =
                properties.get<double>("confident-score").value_or(kTrackerDefaults.confidentScore),
            .maxLostSeconds =
                properties.get<unsigned>("max-lost-ms").value_or(kDefaultMaxLostMs) / 1000.0,
            .predict = properties.get<bool>("predict").value_or(kTrackerDefaults.predict)};
}

class TensorTrack : public Element {
public:
    explicit TensorTrack(GstElement *element) : Element(element) { passNegotiationThrough(); }

private:
    struct Stream {
        std::optional<GstVideoInfo> info;
        FrameTimer timer;
        vision::Tracker tracker;
    };

    void stop() override { stream_ = {}; }

    GstFlowReturn chain(BufferPtr frame) override
    {
        if (!stream_.info)
            fail("a frame came before its caps; set the source's caps");
        const vision::Rect picture = frameWindow(*stream_.info, frame.get()).picture;
        auto results = readResults(frame.get(), picture);
        const bool hadResults = results.has_value();
        if (!results) {
            warnOnce(kNoResultsWarning);
            // Other detectors leave no trace on a frame in which they found nothing.
            results = vision::Results{.inferred = true};
        }

        const std::optional<double> seconds = stream_.timer.step(frame.get());
        const vision::TrackerSettings settings = trackerSettings(properties());
        // Whoever stands there when a camera comes back may be someone else.
        if (!seconds || (GST_BUFFER_IS_DISCONT(frame.get()) && *seconds > settings.maxLostSeconds))
            stream_.tracker.forget();
        stream_.tracker.update(*results, picture.width, picture.height, seconds.value_or(0),
                               settings);
        if (hadResults) {
            frame = makeWritable(std::move(frame));
            writeResults(frame.get(), std::move(*results), picture);
        }
        return push(std::move(frame));
    }

    bool sinkEvent(EventPtr event) override
    {
        switch (GST_EVENT_TYPE(event.get())) {
        case GST_EVENT_STREAM_START:
        case GST_EVENT_FLUSH_STOP: stream_.tracker.forget(); break;
        case GST_EVENT_CAPS:
            stream_.info = parseVideoSize(capsOf(event.get()));
            stream_.timer.setFrameRate(capsOf(event.get()));
            break;
        case GST_EVENT_SEGMENT: stream_.timer.setSegment(event.get()); break;
        default: break;
        }
        return Element::sinkEvent(std::move(event));
    }

    Stream stream_; // Only for the streaming thread.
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
    .properties = trackProperties,
    .create = createElement<TensorTrack>,
};

} // namespace onnxinfer::gst
