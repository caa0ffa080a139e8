// The assignment problem, where most pairs are ruled out and anything may stay single.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace onnxinfer::vision {

struct Pairing {
    int row = 0;
    int column = 0;
    float gain = 0; ///< Finite.
};

/// Those of `offers` with the largest total gain that use no row and no column twice. To
/// place a row, at most `longestSearch` others are tried elsewhere; if more would have to be, the
/// total may fall short of the largest.
std::vector<Pairing> bestPairings(std::span<const Pairing> offers, size_t longestSearch = SIZE_MAX);

} // namespace onnxinfer::vision
