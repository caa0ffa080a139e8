// How the whole picture has moved, as far as the boxes in it tell.
#pragma once

#include "engine/vision/track/track.h"

namespace onnxinfer::vision {

/// A sudden move that has left most tracks beside their objects, if there was one. `sought` indexes
/// the tracks.
std::optional<Point> findJolt(std::span<const Track> tracks, std::span<const int> sought,
                              std::span<const Sighting> sightings);

/// A steady pan is part of each track's speed. This finds what all tracks failed to foresee alike,
/// and believes it as far as the camera has lately been shown to move.
class Sway {
public:
    /// From the tracks that were just matched.
    Point estimate(std::span<const BoxMotion::Surprise> surprises);

private:
    /// Of the common surprise, beyond what chance explains: across and down.
    std::array<double, 2> variance_{};
};

} // namespace onnxinfer::vision
