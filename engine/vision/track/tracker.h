// Gives objects ids that hold from frame to frame.
//
// As in ByteTrack (Zhang and others, 2022), confident detections are matched with tracks first, and
// the others then with the tracks that are left. Unlike there, boxes need not overlap to match,
// since inferences may be seconds apart, and every object has an id from its first frame.
#pragma once

#include "engine/settings/table.h"
#include "engine/vision/track/track.h"

namespace onnxinfer::vision {

struct TrackerSettings {
    /// Detections that score at least this are matched first.
    double confidentScore = Key<>("confident-score")->usual;
    /// How long an object that is no longer found keeps its id.
    double maxLostSeconds = Key<>("max-lost-ms")->usual / 1000;
    /// Whether frames that were not inferred get predicted objects.
    bool predict = Key<>("predict")->usual != 0;
};

class Tracker {
public:
    /// Takes the results of a frame of this size, `seconds` (above 0) after the last one. Each
    /// top-level object gets a track id, and a frame that was not inferred gets predicted objects.
    void update(Results &results, int width, int height, double seconds,
                const TrackerSettings &settings = {});

    /// Ends all tracks, for a jump in the video. Their ids are not used again.
    void forget() { tracks_.clear(); }

    /// Its work so far: how many pairs of a track and an object, or of two tracks, it has compared.
    size_t pairsWeighed() const { return pairsWeighed_; }

private:
    void advance(const Rect &frame, double seconds);
    void observe(Results &results, double confidentScore);
    void markDuplicates();

    std::vector<Track> tracks_; ///< Oldest first.
    Rect frame_;
    LikenessScale likeness_;
    int64_t nextId_ = 1;
    size_t pairsWeighed_ = 0;
};

} // namespace onnxinfer::vision
