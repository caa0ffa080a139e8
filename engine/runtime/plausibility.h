// Telling whether a device's results can be believed.
#pragma once

#include "engine/graph/graph.h"

namespace onnxinfer {

/// The root of the summed squares of the differences, over that of `expected`. Values near zero,
/// such as the scores of an empty scene, count as if they were a twentieth. For booleans and
/// indices it is the share that differ. Infinite if only one of the two has NaN or infinity
/// somewhere, or if `got` is blank where `expected` has a clear peak.
double relativeError(const Tensor &got, const Tensor &expected);

/// The worst among the pieces of a node that concatenates, since a detector's coordinates would
/// drown its scores.
double relativeError(const Graph &graph, NodeId node, const Tensor &got, const Tensor &expected);

/// What a partition's verified outputs have looked like. It is cheap enough for every run, and
/// catches stray bits, NaN and a blank result, but not wrong numbers of the usual size.
class Plausibility {
public:
    struct Look {
        /// Of the largest float32. That of NaN is higher than any.
        int exponent = 0;
        bool isBlank = false;
    };

    static std::vector<Look> looksOf(TensorList outputs);

    /// For each run. False until something is learnt, when an output turns blank, and now and then
    /// while it stays so.
    bool admits(std::span<const Look> looks);
    void learn(std::span<const Look> looks);

private:
    struct Known {
        int exponent = 0;
        int blanksAllowed = 0;
    };

    std::vector<Known> known_;
};

} // namespace onnxinfer
