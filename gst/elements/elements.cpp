#include "gst/elements/elements.h"

#include "gst/memory/memory.h"

namespace onnxinfer::gst {

bool registerElements(GstPlugin *plugin, const Providers &providers)
{
    useProviders(providers);
    const std::array elements = {
        &kTensorConvert, &kOnnxInfer,    &kTensorDecode, &kTensorTrack,
        &kTensorEvents,  &kTensorRedact, &kTensorJson,
#if ONNXINFER_OVERLAY
        &kTensorOverlay,
#endif
    };
    return std::ranges::all_of(elements, [&](const ElementDefinition *element) {
        return registerElement(plugin, *element);
    });
}

} // namespace onnxinfer::gst
