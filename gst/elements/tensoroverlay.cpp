// tensoroverlay: draws results on the frames that carry them.
//
//   ... ! tensordecode ! tensoroverlay ! videoconvert ! autovideosink
#include "engine/vision/draw/annotator.h"
#include "gst/core/video.h"
#include "gst/elements/elements.h"
#include "gst/elements/transform_element.h"
#include "gst/library/metas/results_meta.h"
#include "gst/protocol/lost_results.h"

namespace onnxinfer::gst {
namespace {

class TensorOverlay : public TransformElement {
public:
    using TransformElement::TransformElement;

private:
    struct State {
        std::optional<GstVideoInfo> info;
        vision::Orientation orientation = vision::Orientation::Identity;
        std::unique_ptr<drawing::TagRenderer>
            tags; ///< Fonts load only once there is something to say.
    };

    void stop() override { state_ = {}; }

    BufferPtr transform(BufferPtr frame) override
    {
        if (!state_.info)
            fail("a frame came before its caps; set the source's caps");
        const FrameWindow window = frameWindow(*state_.info, frame.get());
        auto results = readResults(frame.get(), window.picture);
        if (!results) {
            warnOnce(lackOfResults(sinkPad()));
        } else if (drawing::worthDrawing(*results)) {
            frame = makeWritable(std::move(frame));
            const MappedFrame mapped(*state_.info, frame.get(), GST_MAP_READWRITE);
            draw(mapped.pixels(), window, std::move(*results));
        }
        return frame;
    }

    void setCaps(GstCaps *caps) override { state_.info = parseVideoCaps(caps); }

    void watch(GstEvent *event) override
    {
        switch (GST_EVENT_TYPE(event)) {
        case GST_EVENT_STREAM_START: state_.orientation = vision::Orientation::Identity; break;
        case GST_EVENT_TAG:
            state_.orientation = orientationTag(event).value_or(state_.orientation);
            break;
        default: break;
        }
    }

    void draw(const vision::Frame &pixels, const FrameWindow &window, vision::Results results)
    {
        if (!state_.tags)
            state_.tags = std::make_unique<drawing::TagRenderer>();
        drawing::Canvas canvas(pixels, window.visible,
                               results.orientation.value_or(state_.orientation));
        drawing::annotate(canvas, *state_.tags, std::move(results),
                          {float(window.picture.x), float(window.picture.y)});
    }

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
    .kind = kindOf<TensorOverlay>(),
};

} // namespace onnxinfer::gst
