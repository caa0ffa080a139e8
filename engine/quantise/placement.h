// Where the pairs of QuantizeLinear and DequantizeLinear go.
#pragma once

#include "engine/quantise/network.h"

namespace onnxinfer::quantise {

enum class Pairs : uint8_t {
    /// Only where values pass from one integer layer to the next, so each is rounded once.
    BetweenLayers,
    /// Also between a layer and its activation, and around each operator up to the head. An NPU
    /// runs on integers only what stands between pairs.
    Everywhere,
};

/// What the runtime that is to run a model needs of it.
struct Scheme {
    Pairs pairs = Pairs::BetweenLayers;
    /// Values are int8 with no zero point, and biases stay in floats.
    bool isSymmetric = false;
    bool hasScaleForEachFilter = true;
};

/// By their nodes.
using LayerSet = std::set<size_t>;

struct Placement {
    LayerSet integerLayers;
    /// The inputs that read their value through its pair. Others read it as it was computed.
    std::set<Slot> readers;
    /// Those that have a pair.
    Names values;
};

/// No value but those of `mayPair` gets a pair, unless that is null. It must hold the layers' data.
Placement placePairs(const Network &network, const LayerSet &integerLayers, Pairs pairs,
                     const Names *mayPair = nullptr);

/// Whether its outputs hold only values of its data, so that they can keep the data's steps.
bool onlyMoves(const Network &network, const SourceNode &node);

} // namespace onnxinfer::quantise
