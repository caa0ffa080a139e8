// The masks of Mask R-CNN and the keypoints of Keypoint R-CNN, in outputs beside a list of boxes.
#pragma once

#include "engine/vision/decode/parts/list_outputs.h"

namespace onnxinfer::vision {

class RcnnExtras {
public:
    RcnnExtras(const ModelDescription &model, const ListOutputs &list);

    Findings describe(Outputs outputs, const Candidate &candidate) const;

private:
    /// The data decides these outputs' axes, so only their lengths tell what a row holds.
    std::span<const float> rowOf(Outputs outputs, std::optional<int> output, int row) const;
    std::optional<Mask> maskOf(std::span<const float> cells, const Box &box) const;

    int boxes_;
    int64_t boxColumns_;
    int inputWidth_;
    int inputHeight_;
    std::optional<int> masks_;       ///< [N,1,height,width] probabilities.
    std::optional<int> points_;      ///< [N,points,3]: x, y and 1.
    std::optional<int> pointLogits_; ///< [N,points].
};

} // namespace onnxinfer::vision
