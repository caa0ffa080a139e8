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

} // namespace onnxinfer::vision
