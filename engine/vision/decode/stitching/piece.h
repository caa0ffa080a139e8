// What one look at a frame shows of an object, and whether two looks show the same one.
#pragma once

#include "engine/vision/results/overlap.h"

#include <array>

namespace onnxinfer::vision::stitching {

/// An upright box by its edges. Each pair is x and y.
struct Extent {
    std::array<float, 2> low{};
    std::array<float, 2> high{};

    static Extent of(const Box &box) { return {{box.x, box.y}, {box.x + box.w, box.y + box.h}}; }
    static Extent of(const Rect &rect);

    Box box() const { return {low[0], low[1], length(0), length(1)}; }
    float length(int axis) const { return high[axis] - low[axis]; }
    float area() const { return length(0) * length(1); }
    /// An edge in common is enough.
    bool touches(const Extent &other) const;
    bool contains(const Extent &other) const;
    Extent grown(float margin) const;
    /// The one around both, and the one that they share, whose lengths may be negative.
    Extent operator|(const Extent &other) const;
    Extent operator&(const Extent &other) const;
};

/// One run of the model, on a tile or on the whole area.
struct Look {
    Extent extent;
    /// The same, but with no end where the area ends: what is left are seams.
    Extent seams;
    /// The frame's pixels for each of the model's.
    float coarseness = 1;

    /// How far a detector's edge may be from the true one.
    float slack() const { return 2 * coarseness; }
    /// Whether the object is large enough here for a model to judge it.
    bool showsWell(const Object &object) const;
};

struct Piece {
    Piece(Object found, int itsKind, const Look &itsLook);

    Object object;
    /// Only pieces of one kind can be one object.
    int kind;
    const Look *look;
    /// An edge that is cut lies exactly on its seam.
    Extent extent;

    bool isCutLow(int axis) const { return extent.low[axis] <= look->seams.low[axis]; }
    bool isCutHigh(int axis) const { return extent.high[axis] >= look->seams.high[axis]; }
    bool isCut(int axis) const { return isCutLow(axis) || isCutHigh(axis); }
    bool isCut() const { return isCut(0) || isCut(1); }
};

/// From this likeness, two pieces show one object.
constexpr float kLeastLikeness = 0.5f;

/// With this share of it in another box, a box counts as inside that.
constexpr float kMostlyInside = 0.7f;

/// From 0 to 1: how well they agree in the part of the frame that both looks have.
float likeness(const Piece &a, const Piece &b);

} // namespace onnxinfer::vision::stitching
