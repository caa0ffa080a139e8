// A layer's weights in one order, whichever operator it is.
#pragma once

#include "engine/quantise/network.h"

namespace onnxinfer::quantise {

class Filters {
public:
    Filters(const SourceGraph &graph, const Layer &layer);

    int64_t count() const { return std::ssize(bias); }
    /// The weights with which `filter` reads the `input`th channel of its group.
    std::span<const float> kernel(int64_t filter, int64_t input) const
    {
        return std::span(values).subspan((filter * inputs + input) * taps, taps);
    }
    /// That channel's number among all.
    int64_t channelOf(int64_t filter, int64_t input) const
    {
        return filter / filtersInGroup_ * inputs + input;
    }

    void scaleOutputs(std::span<const float> gains);
    /// For data whose channels have been multiplied by `gains`.
    void undoInputGains(std::span<const float> gains);

    /// Numbers in the order of `values`, as the node takes its weights.
    Tensor laidOut(std::span<const float> numbers) const;
    /// As new constants, since other nodes may share the old.
    void store(SourceGraph &graph, Editor &editor, const Layer &layer) const;

    int64_t inputs;
    int64_t taps;
    /// By filter, then input, then tap.
    std::vector<float> values;
    /// Zeros if the layer has none.
    std::vector<float> bias;

private:
    Shape shape_;
    bool isTransposed_;
    int64_t filtersInGroup_;
};

/// Calls `visit(channel, values)` for each run of one channel's values in a layer's data.
void forEachChannel(const Tensor &data, int spatialAxes, const auto &visit)
{
    const std::span<const int64_t> shape = data.shape();
    const int64_t channels = shape[shape.size() - 1 - spatialAxes];
    const int64_t length = elementCount(shape.last(spatialAxes));
    const std::span<const float> values = data.values<float>();
    for (size_t start = 0; start < values.size();) {
        for (int64_t channel = 0; channel < channels; ++channel, start += length)
            visit(channel, values.subspan(start, length));
    }
}

/// Of data that a layer with so many spatial axes reads.
inline int64_t channelCount(const Tensor &data, int spatialAxes)
{
    return data.shape()[data.rank() - 1 - spatialAxes];
}

} // namespace onnxinfer::quantise
