// The assignment problem, where most pairs are ruled out and anything may stay single.
#pragma once

#include <span>
#include <vector>

namespace onnxinfer::vision {

struct Pairing {
    int row = 0;
    int column = 0;
    float gain = 0; ///< Finite.
};

/// Those of `offers` with the largest total gain that use no row and no column twice.
std::vector<Pairing> bestPairings(std::span<const Pairing> offers);

} // namespace onnxinfer::vision
