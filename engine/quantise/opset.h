// Restating a model in a later opset, with the same meaning.
#pragma once

#include "engine/quantise/editing.h"

namespace onnxinfer::quantise {

/// The first opset with QuantizeLinear, and the first with a scale for each channel.
constexpr int kOpsetOfPairs = 10;
constexpr int kOpsetOfChannelScales = 13;

/// The values whose shapes let raiseOpset() do better.
Names valuesThatGuideRaising(const SourceGraph &graph);

/// Knows the changes up to opset 13. Throws, naming the node, if one has no equal in `opset`.
void raiseOpset(SourceModel &model, int opset, const Shapes &shapes);

} // namespace onnxinfer::quantise
