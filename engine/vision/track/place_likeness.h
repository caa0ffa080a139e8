// A small grey picture of a place in the frame, to tell later whether the place looks the same.
#pragma once

#include "engine/vision/frame.h"
#include "engine/vision/results/results.h"

#include <span>

namespace onnxinfer::vision {

/// A frame's pixels, and the part of them that results count in.
struct FramePixels {
    Frame frame;
    Rect picture;
};

class PlaceLikeness {
public:
    /// Of the inner part of the object's box. It reads some thousands of samples, whatever the
    /// size.
    PlaceLikeness(const FramePixels &pixels, const Object &object);

    /// Of the same place in another frame.
    PlaceLikeness retaken(const FramePixels &pixels) const;

    /// From 0 to 1: the share of the detail of either that both have, whatever the light. It is 0
    /// if one is flat. What lies under `covers` is left out, and if that is most of it there is no
    /// telling. `later` must have been retaken from this.
    std::optional<float> agreementWith(const PlaceLikeness &later,
                                       std::span<const Box> covers = {}) const;

    /// The best agreement that it has near `centre`, for an object that may have begun to move.
    float agreementNear(Point centre, const FramePixels &pixels) const;
    /// Whether a good part of it is much lighter or darker than in `earlier`, a moment ago.
    bool differsPlainlyFrom(const PlaceLikeness &earlier) const;

    /// Moves its levels this share of the way to those of `later`.
    void blend(const PlaceLikeness &later, float share);
    /// For a frame that was resized.
    void transform(const Affine &affine) { toPicture_ = affine(toPicture_); }

private:
    struct Moments;
    struct Shift {
        int across = 0;
        int down = 0;
    };

    void sample(const FramePixels &pixels);
    Moments momentsOf(const Rect &cells, const PlaceLikeness &later, Shift shift) const;
    /// How far a camera that trembles has moved the place.
    Shift shiftTo(const PlaceLikeness &later) const;

    /// These count a border, which is there for shifts.
    int columns_;
    int rows_;
    /// From cells, of which the first covers 0..1.
    Affine toPicture_;
    /// Row by row, from 0 to 255.
    std::vector<float> levels_;
};

} // namespace onnxinfer::vision
