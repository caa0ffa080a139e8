// Rewrites in floats that keep a model's results, and leave its layers plain to see.
#pragma once

#include "engine/quantise/editing.h"

namespace onnxinfer::quantise {

/// Computes float16 in float32, as the engine does. The inputs and outputs keep their types.
void widenHalves(SourceModel &model);

/// ONNX Runtime's FusedConv becomes a Conv and its activation. raiseOpset() must follow.
void splitFusedConvolutions(SourceModel &model);

/// Weights that the graph computes from constants become initializers.
void foldWeights(SourceModel &model);

/// A layer takes in the batch normalisation, or the scale and shift, that follows it. One that no
/// other follows keeps them, since they show what kind of model it is.
void foldIntoLayers(SourceModel &model);

} // namespace onnxinfer::quantise
