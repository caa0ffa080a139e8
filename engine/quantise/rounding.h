// A layer's weights as 8-bit integers, and the bias that makes up for their errors.
#pragma once

#include "engine/quantise/calibration.h"
#include "engine/quantise/filters.h"

namespace onnxinfer::quantise {

struct RoundedLayer {
    /// int8 in -127..127, as the node takes them.
    Tensor weights;
    /// For each filter. All are the same unless there may be one for each.
    std::vector<float> scales;
    /// With it, each filter's mean output is what it was in floats. In steps of its scale times
    /// `dataStep`, it fits an int32.
    std::vector<float> bias;
};

RoundedLayer roundLayer(const Filters &filters, const Means &means, float dataStep,
                        bool hasScaleForEachFilter);

} // namespace onnxinfer::quantise
