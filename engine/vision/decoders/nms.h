// Greedy non-maximum suppression, within each class.
#pragma once

#include "engine/vision/geometry.h"

#include <vector>

namespace onnxinfer::vision {

/// Takes boxes one at a time, best first, so that the caller can stop when it has enough.
class Suppressor {
public:
    Suppressor(int classCount, float iouThreshold);

    /// Keeps `box` and returns true, unless a kept box of its class overlaps it by more than the
    /// threshold.
    bool admit(int classId, const Box &box);
    void clear();

private:
    float iouThreshold_;
    std::vector<std::vector<Box>> keptByClass_;
};

} // namespace onnxinfer::vision
