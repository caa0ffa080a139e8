// Turning dynamic quantisation back into floats, for devices that cannot rescale as they run.
#pragma once

#include "engine/onnx/source.h"

namespace onnxinfer::importer {

/// Where a DynamicQuantizeLinear feeds only integer products with constant weights, and their sums
/// only become floats again, the products take the floats themselves. The results are those of the
/// model before its activations were rounded. sortNodes() must follow.
void undoDynamicQuantisation(SourceGraph &graph);

} // namespace onnxinfer::importer
