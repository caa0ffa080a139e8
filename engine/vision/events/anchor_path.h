// The way of the point of a box that counts, and how far it can be believed.
#pragma once

#include "engine/vision/results/events.h"

namespace onnxinfer::vision {

/// Just inside the frame. All coordinates here are fractions of the upright frame.
Point anchorOf(const Box &box, Rule::Anchor anchor);

/// From one sighting of an anchor to the next.
struct Stride {
    Point from, to;
    double fromTime = 0, toTime = 0; ///< In seconds.
    /// The radii of the dead band: so near an outline, the anchor may be on either side.
    Point band;
    /// As `to`, but outside the frame where its edge holds the anchor back.
    Point unclipped;
    /// Where it has lately been on average, and the radii within which it has stayed.
    Point mean, spread;
};

class AnchorPath {
public:
    /// `aspect` is the upright frame's width over its height.
    Stride strideTo(const Box &box, Rule::Anchor anchor, double time, float aspect);
    const Stride &lastStride() const { return last_; }

private:
    /// What is known of one coordinate.
    struct Axis {
        /// The anchor is `share` of the way along the box, which is `isCut` by the frame's edge.
        void learn(float place, float side, float share, bool isCut, float weight, double seconds);

        float last = 0, lastStep = 0, lastSide = 0;
        float mean = 0, variance = 0;
        float meanStep = 0, meanStepLength = 0;
        /// How far it goes to and fro from one sighting to the next.
        float tremor = 0;
        /// Of the side, as a share of it in each second.
        float growth = 0;
        /// How far it has been moved by sudden changes of the box's side, as when feet are hidden.
        float slip = 0;
    };

    Axis x_, y_;
    Stride last_;
    int64_t sightings_ = 0;
};

} // namespace onnxinfer::vision
