// tensoroverlay: draws results on the frames that carry them.
//
//   ... ! tensordecode ! tensoroverlay ! videoconvert ! autovideosink
#include "engine/vision/draw/annotator.h"
#include "gst/core/frame_timer.h"
#include "gst/core/video.h"
#include "gst/elements/elements.h"
#include "gst/elements/transform_element.h"
#include "gst/library/metas/results_meta.h"
#include "gst/protocol/lost_results.h"

namespace onnxinfer::gst {
namespace {

drawing::AnnotatorSettings annotatorSettings(const Settings &settings)
{
    return {.tags = settings.inForce<bool>("tags"),
            .textSize = settings.integer("text-size"),
            .trails = settings.inForce<bool>("trails")};
}

class TensorOverlay : public TransformElement {
public:
    using TransformElement::TransformElement;

private:
    struct State {
        std::optional<GstVideoInfo> info;
        vision::Orientation orientation = vision::Orientation::Identity;
        FrameTimer timer;
        drawing::Annotator annotator;
    };

    void stop() override { state_ = {}; }

    BufferPtr transform(BufferPtr frame) override
    {
        if (!state_.info)
            fail("a frame came before its caps; set the source's caps");
        const FrameWindow window = frameWindow(*state_.info, frame.get());
        auto found = readResults(frame.get(), window.picture);
        if (!found)
            warnOnce(lackOfResults(sinkPad()));
        vision::Results results = std::move(found).value_or(vision::Results{});

        const std::optional<double> seconds = state_.timer.step(frame.get());
        if (!seconds)
            state_.annotator.forget();
        state_.annotator.advance(results, seconds.value_or(0));
        if (drawing::worthDrawing(results)) {
            frame = makeWritable(std::move(frame));
            const MappedFrame mapped(*state_.info, frame.get(), GST_MAP_READWRITE);
            draw(mapped.pixels(), window, std::move(results));
        }
        return frame;
    }

    void setCaps(GstCaps *caps) override
    {
        state_.info = parseVideoCaps(caps);
        state_.timer.setFrameRate(caps);
    }

    void watch(GstEvent *event) override
    {
        switch (GST_EVENT_TYPE(event)) {
        case GST_EVENT_STREAM_START:
            state_.orientation = vision::Orientation::Identity;
            state_.annotator.forget();
            break;
        case GST_EVENT_SEGMENT:
            // Every seek brings one, whether it flushes or not.
            state_.timer.setSegment(event);
            state_.annotator.forget();
            break;
        case GST_EVENT_TAG:
            state_.orientation = orientationTag(event).value_or(state_.orientation);
            break;
        default: break;
        }
    }

    void draw(const vision::Frame &pixels, const FrameWindow &window, vision::Results results)
    {
        if (properties().takeChanged())
            settings_ = annotatorSettings(properties().asSettings());
        drawing::Canvas canvas(pixels, window.visible,
                               results.orientation.value_or(state_.orientation));
        state_.annotator.draw(canvas, std::move(results), window.picture, settings_);
    }

    drawing::AnnotatorSettings settings_;
    State state_; // Only for the streaming thread.
};

} // namespace

constexpr ElementDefinition kTensorOverlay = {
    .name = "tensoroverlay",
    .typeName = "GstTensorOverlay",
    .longName = "Results overlay",
    .classification = "Filter/Editor/Video",
    .description = "Draws what models found on the video: boxes, masks, keypoints, labels and text",
    .sinkCaps = readableVideoCaps,
    .srcCaps = readableVideoCaps,
    .properties = [] { return propertiesOf(Setting::Owner::Overlay); },
    .kind = kindOf<TensorOverlay>(),
};

} // namespace onnxinfer::gst
