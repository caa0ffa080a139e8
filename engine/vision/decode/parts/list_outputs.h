// Finding a list of finished detections among a model's outputs.
#pragma once

#include "engine/vision/decode/parts/detection_list.h"

namespace onnxinfer::vision {

struct ListOutputs {
    /// The output with the boxes: [N,columns], perhaps after axes of 1.
    int boxes = 0;
    /// kFreeAxis if the data decides.
    int64_t rows = 0;
    int64_t columns = 0;
    /// Those that the shapes, types and names leave possible, the likeliest first.
    std::vector<ListLayout> layouts;
    std::optional<int> count;
    /// Whether these are the outputs of TensorFlow's detection API.
    bool isTensorFlow = false;
};

/// Rows that hold everything, by the head key `columns` or in a usual order; or boxes beside
/// outputs with a score and a class for each.
std::optional<ListOutputs> findListOutputs(const ModelDescription &model);

} // namespace onnxinfer::vision
