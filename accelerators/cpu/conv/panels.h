// Cutting a convolution's filters into the panels that fit the registers.
#pragma once

#include "accelerators/cpu/conv/loops.h"
#include "accelerators/cpu/kernel.h"

namespace onnxinfer::cpu {

/// With groups, a panel reads only the channels of its own groups, and treats them as one. So
/// narrow groups fill whole vectors, at the cost of some weights that are zero.
class Panels {
public:
    Panels(const Graph &graph, const Node &conv, const VectorShape &shape);

    int64_t count() const { return count_; }
    /// In whole vectors.
    int64_t widest() const { return divideRoundingUp(vectors_, count_) * lanes_; }
    Range filters(int64_t panel) const;

    /// Every panel reads as many.
    int64_t channelCount() const { return channelCount_; }
    int64_t firstChannel(int64_t panel) const;

    /// `weights` as [filters, window..., channelCount()].
    Tensor spread(const Tensor &weights) const;

private:
    Range channelsOfGroups(Range filters) const;

    int64_t lanes_;
    int64_t filters_;
    int64_t channels_;
    int64_t groups_;
    int64_t vectors_;
    int64_t count_;
    int64_t channelCount_ = 0;
};

} // namespace onnxinfer::cpu
