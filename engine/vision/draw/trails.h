// The paths that tracks have lately taken.
#pragma once

#include "engine/vision/draw/stencil.h"

#include <map>
#include <optional>
#include <vector>

namespace onnxinfer::drawing {

/// Times are in seconds, and never fall.
class Trails {
public:
    /// Drops what has grown old, and the tracks that `live`, in rising order, no longer has.
    void expire(double now, const std::optional<std::vector<int64_t>> &live);
    void forget() { paths_.clear(); }

    /// Notes where a track is, and gives its path up to there, fading with age. Paths are kept in
    /// the coordinates that `toCanvas` takes, which should outlast a change of size or rotation.
    std::vector<Stroke> extend(int64_t track, vision::Point onCanvas, double now,
                               const vision::Affine &toCanvas);

private:
    struct Footprint {
        vision::Point position;
        double time;
    };

    /// The oldest first.
    std::map<int64_t, std::vector<Footprint>> paths_;
};

} // namespace onnxinfer::drawing
