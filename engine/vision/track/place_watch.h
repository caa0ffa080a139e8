// What the pixels say about an object at rest, while its model says nothing.
#pragma once

#include "engine/vision/track/place_likeness.h"

#include <cmath>

namespace onnxinfer::vision {

class PlaceWatch {
public:
    enum class Verdict : uint8_t {
        None,     ///< It has not been inspected since the model saw the object.
        Same,     ///< So the object is still there.
        Moved,    ///< It shows in a box close by.
        Covered,  ///< Only a part looks the same, or other objects leave too little in view.
        Stirring, ///< It looks different each time, as when something unknown passes.
        Changed,
    };

    void advance(double seconds);
    /// For a frame that was resized.
    void transform(const Affine &affine);

    /// The model has reported the object, or frames were missing.
    void dropVerdict();
    bool isDueForRefresh() const;
    /// For a frame in which the model has reported the object. `pixels` may be null.
    void refresh(const FramePixels *pixels, const Object &object);

    bool isDueForInspection() const;
    /// For any other frame. `covers` are the boxes of the objects that may be in front of it, and
    /// `claimant` is the one that best fits its place, or null.
    void inspect(const FramePixels *pixels, std::span<const Box> covers, const Object *claimant);

    Verdict verdict() const { return verdict_; }
    bool hasLikeness() const { return likeness_.has_value(); }
    /// Whether the object has been seen to keep its looks, as a car does and most people do not.
    bool isProven() const { return isProven_; }
    /// Whether the last inspection showed so little of the object that it is not the one there.
    bool showsAnother() const;

private:
    std::optional<PlaceLikeness> likeness_;
    /// From the last refresh. It takes two that agree to replace the likeness, or a passer-by would
    /// become a part of it.
    std::optional<PlaceLikeness> draft_;
    /// From the last inspection, if that found a change.
    std::optional<PlaceLikeness> changed_;
    bool isProven_ = false;
    Verdict verdict_ = Verdict::None;
    double sinceRefresh_ = HUGE_VAL;
    double sinceInspection_ = HUGE_VAL;
};

} // namespace onnxinfer::vision
