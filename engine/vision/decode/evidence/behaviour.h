// What a model's outputs held in a trial, in a few numbers that do not depend on the picture's
// size.
#pragma once

#include "engine/base/spread.h"
#include "engine/vision/decode/decoder.h"

namespace onnxinfer::vision {

struct OutputBehaviour {
    Spread values;
    /// For each axis from the last, the values at each of its places. Empty for a long axis.
    std::vector<std::vector<Spread>> axes;
    /// Whether every picture gave the same.
    bool isConstant = true;
    /// The share of values that lie near 0 or 1, as most of a mask's do.
    float decidedShare = 0;

    /// Of a map's channels or a vector's values: the variance of their sum, over the sum of their
    /// variances. It is low for classes that compete.
    float commonShare = 1;
    /// Of a map: the correlation of the channels' sum with the picture's brightness.
    float likeness = 0;

    /// `axis` counts from the last, which is 0.
    std::span<const Spread> along(size_t axis) const
    {
        return axis < axes.size() ? axes[axis] : std::span<const Spread>();
    }
};

/// One picture, and what the model made of it.
struct TrialRun {
    /// Row by row, at the input's size.
    std::vector<float> brightness;
    std::vector<Tensor> outputs; ///< As float32.
};

/// One for each output. `model` has the size of the runs.
std::vector<OutputBehaviour> summariseRuns(ModelDescription model, std::span<const TrialRun> runs);

} // namespace onnxinfer::vision
