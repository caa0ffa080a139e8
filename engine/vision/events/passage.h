// One track's way over a line or through a zone, in which a box that jitters counts nothing.
#pragma once

#include "engine/vision/events/outline.h"
#include "engine/vision/results/events.h"

#include <functional>

namespace onnxinfer::vision {

/// The point of a box that counts, just inside the frame. Both are in fractions of the upright
/// frame.
Point anchorOf(const Box &box, Rule::Anchor anchor);

/// From one sighting of an anchor to the next.
struct Stride {
    Point from, to;
    double fromTime = 0, toTime = 0; ///< In seconds.
    /// The radii of the dead band: so near an outline, the anchor may be on either side.
    Point band;
    /// As `to`, but further out where the box touches the frame's edge, which holds its anchor
    /// back.
    Point beyond;
};

/// Follows one anchor of one track, and learns how much it jitters.
class Pacer {
public:
    Stride strideTo(const Box &box, Rule::Anchor anchor, double time);
    const Stride &lastStride() const { return last_; }

private:
    Stride last_;
    Point lastStep_;
    Point usualSize_;
    /// How far it has lately gone to and fro from one sighting to the next, in sides of its box.
    Point jitter_;
    int sightings_ = 0;
};

class LinePassage {
public:
    /// The crossing that this stride completes, by leaving the dead band on the other side.
    std::optional<Event::Direction> take(const Stride &stride, const Outline &line);
    /// The same for a track that has ended, and so may have left the frame inside the band.
    std::optional<Event::Direction> end(const Stride &last, const Outline &line) const;

private:
    std::optional<Point> start_;
    /// Whether it is known on which side the track was.
    bool hasSide_ = false;
    bool isPast_ = false; ///< At its last sighting, if only by a little.
    double pastSince_ = 0;
    int crossings_ = 0; ///< Since it was last clear of the line.
};

class ZonePassage {
public:
    /// Calls `change`, with the time at the border, whenever isInside() has changed, which a long
    /// stride may do twice.
    void take(const Stride &stride, const Outline &zone, const std::function<void(double)> &change);

    bool isInside() const { return isInside_; }

private:
    bool isInside_ = false;
    /// On which side of the border its anchor is, dead band or not, and since when.
    bool isWithin_ = false;
    double since_ = 0;
    int sightingsSince_ = 0;
};

} // namespace onnxinfer::vision
