// Outputs that hold what a family reads, in another arrangement.
#pragma once

#include "engine/vision/decode/parts/table.h"

namespace onnxinfer::vision {

/// With a first axis of 1 for each output that has lost it.
ModelDescription withBatchAxes(ModelDescription model);

/// The outputs of a detector that has one set for each stride, as if its graph had joined them.
struct JoinedOutputs {
    ModelDescription model;
    /// For each of that model's outputs, the real ones, finest first.
    std::vector<std::vector<Matrix>> parts;

    /// Makes `joined`, one for each of `model`'s outputs, from the real `outputs`.
    void gather(Outputs outputs, std::vector<std::vector<float>> &joined) const;
};

/// Nothing unless there are several sets, all with the same columns.
std::optional<JoinedOutputs> joinStrides(const ModelDescription &model);

} // namespace onnxinfer::vision
