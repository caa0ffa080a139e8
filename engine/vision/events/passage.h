// One track's way over a line or through a zone, in which a box that jitters counts nothing.
#pragma once

#include "engine/vision/events/anchor_path.h"
#include "engine/vision/events/outline.h"

#include <functional>

namespace onnxinfer::vision {

class LinePassage {
public:
    /// The crossing that this stride completes, by leaving the dead band on the other side.
    std::optional<Event::Direction> take(const Stride &stride, const Outline &line);
    /// The same for a track that has ended, perhaps because it `hasLeft` the frame inside the band.
    std::optional<Event::Direction> end(const Stride &last, const Outline &line,
                                        bool hasLeft) const;

private:
    bool knowsSide(const Stride &stride, const Outline &line) const;

    /// Until it has first been clear of the line.
    std::optional<Point> start_;
    bool hasBegun_ = false;
    int crossings_ = 0; ///< Since it was last clear of the line.
    /// Since when it has been past the line, if only by a little.
    std::optional<double> pastSince_;
};

class ZonePassage {
public:
    /// Calls `change`, with the time at the border, whenever isInside() has changed, which a long
    /// stride may do twice.
    void take(const Stride &stride, const Outline &zone, const std::function<void(double)> &change);

    bool isInside() const { return isInside_; }
    /// Whether its anchor is in the zone right now, dead band or not.
    bool isWithin() const { return isWithin_; }

private:
    bool isInside_ = false;
    bool isWithin_ = false;
    double since_ = 0; ///< When its anchor last crossed the border.
    int sightingsSince_ = 0;
};

} // namespace onnxinfer::vision
