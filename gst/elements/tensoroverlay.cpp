// tensoroverlay: draws results on the frames that carry them.
//
//   ... ! tensordecode ! tensoroverlay ! videoconvert ! autovideosink
#include "engine/vision/draw/annotator.h"
#include "gst/core/frame_sharing.h"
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
    bool readsPixels() const override { return true; }
    void stop() override { annotator_ = {}; }

    BufferPtr transform(BufferPtr frame, const FrameContext &context) override
    {
        const auto [picture, visible] = context.window;
        auto found = readResults(frame.get(), picture);
        if (!found)
            warnOnce(lackOfResults(sinkPad()));
        vision::Results results = std::move(found).value_or(vision::Results{});

        if (context.followsBreak)
            annotator_.forget();
        annotator_.advance(results, context.seconds);
        if (!drawing::worthDrawing(results))
            return frame;

        if (properties().takeChanged())
            settings_ = annotatorSettings(properties().asSettings());
        frame = writableFrame(std::move(frame));
        const MappedFrame mapped(context.info, frame.get(), GST_MAP_READWRITE);
        drawing::Canvas canvas(mapped.pixels(), visible,
                               results.orientation.value_or(context.orientation));
        annotator_.draw(canvas, std::move(results), picture, settings_);
        return frame;
    }

    void watch(GstEvent *event) override
    {
        // Every seek brings one, whether it flushes or not.
        if (GST_EVENT_TYPE(event) == GST_EVENT_SEGMENT)
            annotator_.forget();
    }

    drawing::AnnotatorSettings settings_;
    drawing::Annotator annotator_; // Only for the streaming thread.
};

} // namespace

constexpr ElementDefinition kTensorOverlay = {
    .name = "tensoroverlay",
    .typeName = "GstTensorOverlay",
    .longName = "Results overlay",
    .classification = "Filter/Editor/Video",
    .description = "Draws what models found on the video: boxes, masks, keypoints, labels and text",
    .sinkCaps = plainVideoCaps,
    .srcCaps = plainVideoCaps,
    .properties = [] { return propertiesOf(Setting::Owner::Overlay); },
    .kind = kindOf<TensorOverlay>(),
};

} // namespace onnxinfer::gst
