// What models found in a frame, in the frame's stored pixels.
#pragma once

#include "engine/vision/geometry.h"

#include <optional>
#include <string>
#include <vector>

namespace onnxinfer::vision {

struct Classification {
    std::string model;
    std::string label; ///< Empty when the class has no name.
    int classId = 0;
    float score = 0;
};

struct Keypoint {
    Point position;
    float score = 0;
};

struct Object {
    int id = 0; ///< Unique within the frame.
    std::optional<int> parentId;
    Classification kind;
    Box box;
    std::vector<Keypoint> keypoints;
    /// From models that ran on this object.
    std::vector<Classification> classes;
};

struct Results {
    /// False when the frame skipped its first model.
    bool inferred = false;
    std::vector<Object> objects;
    /// From models that ran on the whole frame.
    std::vector<Classification> classes;
    /// How the frame was turned for the first model, and so which way is up.
    std::optional<Orientation> orientation;
};

/// Moves every coordinate, for a frame that was scaled or cropped.
void transform(Results &results, const Affine &affine);

/// Makes the results count in `part` of their frame, without the objects that lie outside it.
void crop(Results &results, const Rect &part);

} // namespace onnxinfer::vision
