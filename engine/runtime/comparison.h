// Measuring how far a device's results are from the CPU's.
#pragma once

#include "engine/graph/graph.h"

#include <map>
#include <mutex>

namespace onnxinfer {

/// The root of the summed squares of the differences, over that of `expected`. Values near zero,
/// such as the scores of an empty scene, count as if they were a twentieth. For booleans and
/// indices it is the share that differ. Infinite if only one of the two has NaN or infinity
/// somewhere, or if `got` is blank where `expected` has a clear peak.
double relativeError(const Tensor &got, const Tensor &expected);

/// Whether it rounds to 8 bits, where a tie that goes the other way costs a whole step.
bool roundsToBytes(const Graph &graph);

/// The TopK whose indices a node holds in their order, if it does.
std::optional<NodeId> rankingIn(const Graph &graph, NodeId node);

/// Compares a graph's outputs so that no part of them hides another:
///
/// - What was concatenated into an output counts piece by piece, since a detector's coordinates
///   would drown its scores.
/// - The values that stand out in a piece also count alone, since the empty background would drown
///   an object.
/// - A ranking counts by the scores of what it chose, since rounding may decide a near tie.
///
/// Safe to use from any thread.
class Comparison {
public:
    struct Mismatch {
        /// In sizes of the piece, so 1 for results that have nothing to do with the right ones.
        double error = 0;
        NodeId piece = 0;
    };

    /// `graph` must outlive it.
    explicit Comparison(const Graph &graph) : graph_(graph) {}

    /// The graph, with the scores behind each ranking as further outputs.
    Graph withScores() const;
    /// Unless `expected` is of withScores(), a ranking counts by the share of indices that differ.
    Mismatch worst(TensorList got, TensorList expected) const;

private:
    class Tally;

    double errorOf(const Tally &tally, NodeId piece) const;

    const Graph &graph_;
    mutable std::mutex mutex_; // Guards largestSizes_.
    /// Of the pieces that have only a few numbers, which may all pass through zero at once.
    mutable std::map<NodeId, double> largestSizes_;
};

} // namespace onnxinfer
