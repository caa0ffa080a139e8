// The entry point that GStreamer calls.
#include "gst/elements/elements.h"

#include <algorithm>
#include <array>

namespace {

gboolean registerElements(GstPlugin *plugin)
{
    using namespace onnxinfer::gst;
    const std::array elements = {
        &kTensorConvert, &kOnnxInfer, &kTensorDecode, &kTensorTrack, &kTensorJson,
#if ONNXINFER_OVERLAY
        &kTensorOverlay,
#endif
    };
    return std::ranges::all_of(elements, [&](const ElementDefinition *element) {
        return registerElement(plugin, *element);
    });
}

} // namespace

#define PACKAGE "gst-onnxinfer"

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, onnxinfer, "Runs ONNX models on video",
                  registerElements, ONNXINFER_VERSION, "LGPL", PACKAGE, "Unknown package origin")
