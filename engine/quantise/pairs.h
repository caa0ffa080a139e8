// Writing the QDQ form of a model.
#pragma once

#include "engine/quantise/calibration.h"

namespace onnxinfer::quantise {

/// A copy of `model`, whose graph `network` describes, with the pairs and the integer layers of
/// `placement`. Data is uint8, weights int8 and biases int32.
SourceModel withPairs(const SourceModel &model, const Network &network, const Placement &placement,
                      const StepsByValue &steps, const MeansByLayer &means, const Scheme &scheme);

} // namespace onnxinfer::quantise
