// What one frame's results say about the things to hide.
#pragma once

#include "engine/vision/redact/settings.h"
#include "engine/vision/results/results.h"

namespace onnxinfer::redaction {

struct Sighting {
    /// Of its findings it has only the mask to go by, if there is a usable one.
    vision::Object object;
    /// False for one that only matters because a cascade looks inside it. The rest is about those.
    bool isMeant = true;
    bool isSearched = false;
    /// A cascade wanted to look, but had no time.
    bool isSkipped = false;
    /// The bounds of what was found in it, in fractions of its own.
    std::vector<vision::Box> contents;
};

struct Sightings {
    /// What models reported in this frame.
    std::vector<Sighting> reported;
    /// Boxes under the threshold, which may only continue something.
    std::vector<Sighting> weak;
    /// Where the tracker expects things.
    std::vector<Sighting> predicted;
    /// The numbers of one of them are no place in any picture.
    bool hasUnplaced = false;
};

/// `needed` is from neededStages(). With invert, all that is doubtful is left out.
Sightings sightingsIn(const vision::Results &results, const std::vector<bool> &needed,
                      const RedactSettings &settings);

} // namespace onnxinfer::redaction
