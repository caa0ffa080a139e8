// A graph's layers of weights, and the head that turns what they give into results.
#pragma once

#include "engine/quantise/editing.h"

namespace onnxinfer::quantise {

/// A Conv, Gemm or MatMul of the main graph that could run on integers.
struct Layer {
    size_t node = 0;
    int64_t filters = 0;
    /// Of the weights.
    int filterAxis = 0;
    int64_t groups = 1;
    /// How many axes of its data, and of its output, come after the channels.
    int spatialAxes = 0;
    /// Its own third input, which may be missing, or else the constant of the Add after a MatMul.
    std::optional<Slot> bias;
    /// No other layer reads what comes of it.
    bool isLast = false;
};

/// Whether a constant has one number for each channel of data that it is combined with.
bool liesAlongChannels(const Tensor &constant, int64_t channels, int spatialAxes);

/// Valid until the graph's nodes are rewired. They must be in running order.
struct Network {
    explicit Network(const SourceGraph &graph);

    const SourceNode &nodeOf(const Layer &layer) const { return graph.nodes[layer.node]; }
    const std::string &dataOf(const Layer &layer) const { return nodeOf(layer).inputs[0]; }
    /// Null for any other node.
    const Layer *layerAt(size_t node) const;
    /// Whether it follows from the values of the inputs, and not only from their shapes.
    bool isData(const std::string &value) const { return data.contains(value); }
    /// What the layers hand to the head, or put out themselves.
    std::vector<std::string> valuesBeforeHead() const;

    const SourceGraph &graph;
    Wiring wiring;
    std::vector<Layer> layers;
    /// For each node: whether no layer comes after it, or it comes after a choice among results,
    /// such as TopK. Coordinates and indices are computed there, which 8 bits cannot hold.
    std::vector<bool> isInHead;
    Names data;
    /// The part of `data` that has passed through weights.
    Names features;
};

} // namespace onnxinfer::quantise
