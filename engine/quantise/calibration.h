// What the samples show of a model's values, and the steps that follow from that.
#pragma once

#include "engine/quantise/histogram.h"
#include "engine/quantise/placement.h"
#include "engine/quantise/watch.h"

namespace onnxinfer::quantise {

using StepsByValue = std::map<std::string, Steps, std::less<>>;

class Ranges {
public:
    /// Of `values` in `model`. Those that come before any weights are also shown `extremes`.
    Ranges(const Workbench &bench, const SourceModel &model, const Names &values,
           const Samples &samples, const Samples &extremes, bool symmetric, const Advance &advance);

    /// Without those that were not always finite.
    const Names &values() const { return values_; }

    /// For each of the placement's values. Those that are moved from one to another share their
    /// steps, as do the parts of a Concat unless that would make one much coarser.
    StepsByValue stepsFor(const Network &network, const Placement &placement) const;

private:
    bool symmetric_;
    std::map<std::string, Histogram, std::less<>> histograms_;
    Names values_;
    /// Of each value by itself.
    StepsByValue own_;
};

/// Of each channel of a layer's data.
struct Means {
    std::vector<double> exact;
    /// Once it has passed its pair.
    std::vector<double> rounded;
};

/// By the layers' nodes.
using MeansByLayer = std::map<size_t, Means>;

MeansByLayer measureMeans(const Workbench &bench, const SourceModel &model, const LayerSet &layers,
                          const StepsByValue &steps, const Samples &samples,
                          const Advance &advance);

} // namespace onnxinfer::quantise
