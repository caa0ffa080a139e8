// Non-maximum suppression, within each class or among all.
#pragma once

#include "engine/vision/decode/family.h"

#include <map>

namespace onnxinfer::vision {

/// Where `suppress` is stated for a family that has no threshold of its own.
constexpr float kUsualIouThreshold = 0.7f;

/// Takes candidates one at a time, best first, so that the caller can stop when it has enough.
///
/// An upright box yields to a kept one whose IoU with it is above the threshold. Turned boxes are
/// treated as Ultralytics does: they are compared as Gaussians (ProbIoU), and yield to any better
/// one that reaches the threshold, kept or not.
class Suppressor {
public:
    explicit Suppressor(float iouThreshold, bool acrossClasses = false);

    /// Whether to keep it. Its box must be finite and have an area.
    bool admit(const Candidate &candidate);
    void clear();

private:
    /// A class, and a centre's x. In this order, only boxes nearby need be compared.
    using Place = std::pair<int, float>;

    /// The spread of the points of a turned box, and the y of its centre.
    struct Gaussian {
        double y;
        double xx, yy, xy;

        double determinant() const { return xx * yy - xy * xy; }
    };

    bool admitUpright(const Place &place, const Box &box);
    bool admitTurned(const Place &place, const Box &box, float angle);

    float iouThreshold_;
    bool acrossClasses_;
    /// The Bhattacharyya distance at which ProbIoU falls to the threshold.
    double mostDistance_;

    std::multimap<Place, Box> upright_;
    std::multimap<Place, Gaussian> turned_;
    float widest_ = 0;
    double mostSpread_ = 0; ///< Along x.
};

} // namespace onnxinfer::vision
