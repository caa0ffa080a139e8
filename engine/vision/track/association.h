// Deciding which of a frame's objects continues which track.
#pragma once

#include "engine/vision/track/track.h"

namespace onnxinfer::vision {

/// Up to this many pairs are all weighed. Past it, a box is weighed only against those most like
/// it, so that the work grows with the crowd and not with its square.
constexpr size_t kMostPairsWeighed = 250'000;

struct Association {
    /// For each track, the sighting that continues it, or null.
    std::vector<const Sighting *> matches;
    /// The work that it took.
    size_t pairsWeighed = 0;
};

/// `sought` indexes the tracks. Sightings that score at least `confidentScore` are matched first.
Association associate(std::span<const Track> tracks, std::vector<int> sought,
                      std::span<const Sighting> sightings, const LikenessScale &likeness,
                      double confidentScore);

/// The same for candidates under the threshold.
Association associateCandidates(std::span<const Track> tracks, std::vector<int> sought,
                                std::span<const Sighting> candidates);

} // namespace onnxinfer::vision
