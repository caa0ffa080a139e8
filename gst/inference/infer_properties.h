// The properties of onnxinfer.
#pragma once

#include "gst/core/properties.h"

namespace onnxinfer::gst {

std::vector<GParamSpec *> inferProperties();

} // namespace onnxinfer::gst
