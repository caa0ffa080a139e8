// Masks that do not exclude one another: a channel of probabilities, or logits, for each class.
#pragma once

#include "engine/vision/decode/parts/dense_map.h"

namespace onnxinfer::vision {

class MasksHead : public Head {
public:
    MasksHead(const ModelDescription &model, const DenseMap &map, Evidence evidence);

    Evidence evidence() const override { return evidence_; }
    std::string inputSettings() const override { return "fit=stretch"; }
    void specialise(Family &family) const override;
    int classCount() const override { return map_.channels; }
    void propose(Outputs outputs, const Filter &filter,
                 std::vector<Candidate> &candidates) override;
    Findings describe(Outputs outputs, const Candidate &candidate) override;
    Findings summarise(Outputs outputs, const Filter &filter,
                       std::span<const std::string> names) override;

private:
    DenseMap map_;
    Evidence evidence_;
    bool holdsLogits_;
    float usualThreshold_;
    const char *size_;

    // About the latest item.
    std::vector<Candidate> found_;
    std::vector<float> thresholds_; ///< For each channel, in its units.
};

} // namespace onnxinfer::vision
