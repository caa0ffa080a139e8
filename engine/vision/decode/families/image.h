// Recognising the pictures that an image-to-image model takes and gives.
#pragma once

#include "engine/vision/convert/converter.h"
#include "engine/vision/decode/evidence/behaviour.h"

namespace onnxinfer::vision {

struct PictureTensors {
    TensorInfo input; ///< Concrete.
    int inputChannels = 3;
    ImageFormat output;
    int outputIndex = 0;
};

/// Nothing unless there is an output at `index`, and it is one picture.
std::optional<PictureTensors> findPictureTensors(const ModelDescription &model,
                                                 std::optional<int> index);

/// Whether an output that has a picture's shape also behaved like one in a trial.
bool showsPicture(const OutputBehaviour &behaviour);

bool isCalledDepth(const ModelDescription &model, int output);
/// The one that is stated, alone, or named so.
std::optional<int> outputOfDepth(const ModelDescription &model);

} // namespace onnxinfer::vision
