// The plugin's elements.
#pragma once

#include "gst/elements/element.h"

namespace onnxinfer::gst {

extern const ElementDefinition kTensorConvert;
extern const ElementDefinition kOnnxInfer;
extern const ElementDefinition kTensorDecode;
extern const ElementDefinition kTensorTrack;
extern const ElementDefinition kTensorJson;
extern const ElementDefinition kTensorOverlay;

} // namespace onnxinfer::gst
