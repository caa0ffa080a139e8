// The plugin's elements.
#pragma once

#include "gst/elements/element.h"

namespace onnxinfer {
struct Providers;
}

namespace onnxinfer::gst {

/// Once in a process. `providers` are the back ends to offer, and must last.
bool registerElements(GstPlugin *plugin, const Providers &providers);

extern const ElementDefinition kTensorConvert;
extern const ElementDefinition kOnnxInfer;
extern const ElementDefinition kTensorDecode;
extern const ElementDefinition kTensorTrack;
extern const ElementDefinition kTensorEvents;
extern const ElementDefinition kTensorJson;
extern const ElementDefinition kTensorOverlay;
extern const ElementDefinition kTensorRedact;

} // namespace onnxinfer::gst
