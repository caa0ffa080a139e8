// The entry point that GStreamer calls.
#include "accelerators/providers.h"
#include "gst/elements/elements.h"

namespace {

gboolean initPlugin(GstPlugin *plugin)
{
    return onnxinfer::gst::registerElements(plugin, onnxinfer::builtInProviders());
}

} // namespace

#define PACKAGE "gst-onnxinfer"

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, onnxinfer, "Runs ONNX models on video",
                  initPlugin, ONNXINFER_VERSION, "LGPL", PACKAGE, "Unknown package origin")
