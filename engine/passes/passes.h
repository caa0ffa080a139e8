// Rewrites that keep a graph's meaning and help every accelerator.
#pragma once

#include "engine/graph/graph.h"

namespace onnxinfer::passes {

/// The passes below, in the order of passes.cpp.
Graph optimise(Graph graph);
/// All but those for bytes, whose tables hide a quantised model's operators and scales.
Graph optimiseKeepingScales(Graph graph);
/// After optimise(), for an accelerator that has ops::LayerNorm, and ops::Attention with a mask.
Graph fuseTransformerSteps(Graph graph);

/// Turns a convolution of interleaved slices, the "Focus" stem of YOLOv5 and YOLOX, into one with
/// a larger window and stride on the unsliced picture.
Graph foldSpaceToDepth(const Graph &graph);

/// Moves transpositions down the graph until they cancel or must happen. The importer wraps every
/// convolution and pool in a pair, so this is what makes a network channels-last throughout.
Graph sinkTransposes(const Graph &graph);

/// In a graph with integer convolutions, keeps 8-bit values as bytes. Every function of one such
/// value becomes a table, and copies, pools, sums and products work on the bytes themselves.
Graph narrowToBytes(const Graph &graph);

/// Keeps other quantised values as float32 counts of steps from their zero point. The zero points,
/// scales and casts that follow a Quantise move down the graph, where most of them cancel.
Graph keepStepsAsFloats(const Graph &graph);

/// Finds the activations that exporters spell out: SiLU, hard swish, GELU, clamps and squares.
Graph recogniseActivations(const Graph &graph);

/// Finds a softmax between two matrix products, so that its scores need not all be held at once.
Graph recogniseAttention(const Graph &graph);
/// The same where a mask or a bias is added to the scores.
Graph recogniseMaskedAttention(const Graph &graph);

/// Finds layer normalisations, as the importer or an exporter spells them out.
Graph recogniseLayerNorms(const Graph &graph);

/// Folds padding, a scale on the input, per-channel scales and shifts (so batch normalisation),
/// activations, quantisation and residual additions into convolutions.
Graph fuseIntoConvolutions(const Graph &graph);

/// Moves a pointwise convolution above an enlargement or below an average, where it has fewer
/// pixels.
Graph convolveWhereSmaller(const Graph &graph);

/// Makes one layer of those that read the same value with only a few filters each, as a detector's
/// heads do, and one of the depthwise layers that follow them.
Graph joinNarrowSiblings(const Graph &graph);

/// Concatenates a value in place of its neighbouring slices, so that it can be computed where the
/// result lies. YOLOv8's blocks split one, and later join both halves with more.
Graph rejoinSlices(const Graph &graph);

/// Moves a rounding to bytes up through copies and maximum pools, towards the layers that can do
/// it.
Graph roundEarly(const Graph &graph);

/// Folds scales, shifts, activations, residual additions, roundings and tables into integer
/// convolutions.
Graph fuseIntoIntegerLayers(const Graph &graph);

} // namespace onnxinfer::passes
