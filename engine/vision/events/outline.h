// The geometry of a line that may bend, or of the border of an area.
#pragma once

#include "engine/vision/geometry.h"

#include <span>
#include <vector>

namespace onnxinfer::vision {

/// All coordinates are fractions of the upright frame.
class Outline {
public:
    /// Neighbouring points must differ.
    Outline(std::span<const Point> points, bool isClosed);

    /// How often the step crosses it from left to right, less how often from right to left.
    int crossings(Point from, Point to) const;
    /// Whether it stays outside the ellipse around `point` that has these radii. Nothing can be
    /// beyond the frame's edge, so an area's sides that run along it do not count.
    bool isClearOf(Point point, Point radii) const;
    /// False only if the step is nowhere near it.
    bool mayMeet(Point from, Point to) const;

    float length() const { return length_; }
    /// These three are for a closed one.
    bool contains(Point point) const;
    bool crossesItself() const;
    /// Half the width of a strip, or a quarter of the side of a square.
    float thickness() const { return thickness_; }

private:
    struct Side {
        Point from, to;
        bool isAlongEdge;
    };

    std::vector<Side> sides_;
    Point lowest_, highest_;
    float length_ = 0;
    float thickness_ = 0;
};

} // namespace onnxinfer::vision
