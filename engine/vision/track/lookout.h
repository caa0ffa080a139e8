// Looking at the places of tracks at rest, in one frame.
#pragma once

#include "engine/vision/track/track.h"

#include <functional>

namespace onnxinfer::vision {

/// Gives the frame's pixels, or null if they cannot be read. It is called only when they are
/// needed, and what it gives must hold until the update returns.
using PixelSource = std::function<const FramePixels *()>;

class Lookout {
public:
    /// So that the work is bounded. The oldest tracks come first.
    static constexpr int kMostPlaces = 500;

    /// `source` may be empty.
    Lookout(std::vector<Track> &tracks, const Results &results, const PixelSource &source,
            const TrackerSettings &settings)
        : tracks_(tracks), results_(results), source_(source), settings_(settings)
    {
    }

    /// For the tracks that their models did not find when they last looked.
    void inspectBeforeMatching();
    /// For those that have just been found, or missed for the first time.
    void lookAfterMatching();

private:
    const FramePixels *pixels();
    const Object *claimantOf(const Track &track) const;
    void inspect(Track &track);
    std::vector<Box> coversOf(const Track &track) const;
    bool isSuperseded(const Track &track) const;

    std::vector<Track> &tracks_;
    const Results &results_;
    const PixelSource &source_;
    const TrackerSettings &settings_;
    std::optional<const FramePixels *> pixels_;
};

/// Where objects were lost that had never moved. One that turns up there again is likely at rest,
/// with a box that comes too briefly to show it.
class Haunts {
public:
    void note(const Track &ended, double time);
    bool has(const Object &object, double time) const;
    void clear() { haunts_.clear(); }

private:
    struct Haunt {
        Object object;
        double time;
    };

    std::deque<Haunt> haunts_; ///< Oldest first.
};

} // namespace onnxinfer::vision
