// Gives objects ids that hold from frame to frame.
//
// As in ByteTrack (Zhang and others, 2022), confident detections are matched with tracks first,
// then the others, and last the candidates under the threshold. Unlike there, boxes need not
// overlap to match, since inferences may be seconds apart, and every object has an id from its
// first frame.
#pragma once

#include "engine/vision/track/camera_motion.h"

namespace onnxinfer::vision {

class Tracker {
public:
    /// Takes the results of a frame of this size, `seconds` (above 0) after the last one. Each
    /// top-level object gets a track id, and tracks that have none get predicted objects.
    void update(Results &results, int width, int height, double seconds,
                const TrackerSettings &settings = {});

    /// Ends all tracks, for a jump in the video. Their ids are not used again.
    void forget() { tracks_.clear(); }

    bool hasTracks() const { return !tracks_.empty(); }
    /// Its work so far: how many pairs of boxes it has compared.
    size_t pairsWeighed() const { return pairsWeighed_; }

private:
    class FrameUpdate;

    void advance(const Rect &frame, double seconds);

    std::vector<Track> tracks_; ///< Oldest first.
    Rect frame_;
    double time_ = 0;
    double lastLook_ = 0;
    double usualStep_ = 0;
    LikenessScale likeness_;
    Sway sway_;
    int64_t nextId_ = 1;
    size_t pairsWeighed_ = 0;
};

} // namespace onnxinfer::vision
