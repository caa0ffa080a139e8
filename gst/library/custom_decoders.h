// The decoders that the application has registered, as tensordecode sees them.
#pragma once

#include "engine/vision/results/results.h"
#include "gst/library/for_plugin.h"

#include <gst/gst.h>

#include <functional>

namespace onnxinfer::gst {

/// From an item of the tensors' meta to what it holds, in input pixels. Throws if it cannot.
using CustomDecoder = std::function<vision::Results(const GstStructure &item)>;

/// Throws if there is none of that name.
ONNXINFER_FOR_PLUGIN CustomDecoder findCustomDecoder(const std::string &name);

} // namespace onnxinfer::gst
