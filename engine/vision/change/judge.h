// Whether two runs on one picture would give a model's user the same results.
#pragma once

#include "engine/vision/decode/decoder.h"

namespace onnxinfer::vision {

/// Most of a detector's numbers are about nothing, and may differ freely, so it compares the
/// objects and masks that they stand for. Other outputs are compared as numbers. One thread at a
/// time.
class Judge {
public:
    /// `settings` have those of tensordecode.
    Judge(const ModelDescription &model, const Settings &settings);

    /// As a share of what is tolerated: above 1, they differ.
    double difference(std::span<const Tensor> got, std::span<const Tensor> expected,
                      const Mapping &mapping);
    /// Where something may be about to be found, in input pixels.
    std::vector<Glimpse> glimpses(std::span<const Tensor> outputs, const Mapping &mapping);

private:
    /// Null if none fits.
    std::unique_ptr<Decoder> decoder_;
};

} // namespace onnxinfer::vision
