#include "engine/vision/results.h"

namespace onnxinfer::vision {

void transform(Results &results, const Affine &affine)
{
    for (Object &object : results.objects) {
        object.box = affine(object.box);
        for (Keypoint &keypoint : object.keypoints)
            keypoint.position = affine(keypoint.position);
    }
}

void crop(Results &results, const Rect &part)
{
    transform(results, {.x0 = -float(part.x), .y0 = -float(part.y)});
    for (Object &object : results.objects)
        object.box = clip(object.box, {0, 0, part.width, part.height});
    std::erase_if(results.objects,
                  [](const Object &object) { return object.box.w <= 0 || object.box.h <= 0; });
}

} // namespace onnxinfer::vision
