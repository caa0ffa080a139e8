// A file that came with a model and cannot be used. It is an error only once it is needed, since
// the user may state the same on another element.
#pragma once

#include "engine/settings/settings.h"

namespace onnxinfer {

struct Obstacle {
    /// With its remedy, to be followed by ", or state ...".
    std::string reason;
    /// What the user must state in its place, all of one element's.
    std::vector<std::string_view> keys;
};

/// Throws if an obstacle in the way of `owner` needs a setting that `stated` lacks.
void requireWayAround(std::span<const Obstacle> obstacles, Setting::Owner owner,
                      const Settings &stated);

} // namespace onnxinfer
