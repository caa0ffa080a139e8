// Gives objects ids that hold from frame to frame.
//
// As in ByteTrack (Zhang and others, 2022), confident detections are matched with tracks first,
// then the others, and last the candidates under the threshold. Unlike there, boxes need not
// overlap to match, since inferences may be seconds apart, and every object has an id from its
// first frame.
#pragma once

#include "engine/vision/track/camera_motion.h"
#include "engine/vision/track/lookout.h"

namespace onnxinfer::vision {

class Tracker {
public:
    /// Takes the results of a frame of this size, `seconds` (above 0) after the last one. Each
    /// top-level object gets a track id, and tracks that have none get predicted objects. With
    /// `pixels`, a track at rest lives on while its place looks the same.
    void update(Results &results, int width, int height, double seconds,
                const TrackerSettings &settings = {}, const PixelSource &pixels = {});

    /// Ends all tracks, for a jump in the video. Their ids are not used again.
    void forget();
    /// For a camera that comes back: ends all tracks but those whose places can vouch for them.
    void interrupt();

    bool hasTracks() const { return !tracks_.empty(); }
    /// Its work so far: how many pairs of boxes it has compared.
    size_t pairsWeighed() const { return pairsWeighed_; }

private:
    class FrameUpdate;

    /// Returns how much of the time counts for the tracks.
    double bridgeGap(double seconds, const TrackerSettings &settings);
    void noteStages(const std::vector<Stage> &stages);
    void advance(const Rect &frame, double seconds);

    std::vector<Track> tracks_; ///< Oldest first.
    Rect frame_;
    double time_ = 0;
    double lastLook_ = 0;
    double usualStep_ = 0;
    bool isInterrupted_ = false;
    Haunts haunts_;
    /// By stage. Each is replaced whenever its model or its decoder's settings are.
    std::vector<Vocabulary> vocabularies_;
    LikenessScale likeness_;
    Sway sway_;
    int64_t nextId_ = 1;
    size_t pairsWeighed_ = 0;
};

} // namespace onnxinfer::vision
