// Recognising the pictures that an image-to-image model takes and gives.
#pragma once

#include "engine/vision/converter.h"
#include "engine/vision/decoder.h"

namespace onnxinfer::vision {

struct PictureTensors {
    TensorInfo input; ///< Concrete.
    int inputChannels = 3;
    ImageFormat output;
};

/// Nothing unless the only output is one picture.
std::optional<PictureTensors> findPictureTensors(const ModelDescription &model);

} // namespace onnxinfer::vision
