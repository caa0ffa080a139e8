#include "accelerators/cpu/conv/panels.h"

#include "engine/ops/conv.h"

#include <utility>

namespace onnxinfer::cpu {

Panels::Panels(const Graph &graph, const Node &conv, const VectorShape &shape)
    : lanes_(shape.lanes), filters_(conv.type.shape.back()),
      channels_(graph[conv.inputs[ops::Conv::Data]].type.shape.back()),
      groups_(conv.as<ops::Conv>()->groups), vectors_(divideRoundingUp(filters_, lanes_))
{
    // A wider panel would reach into more groups.
    int64_t width = shape.panelFilters;
    while (groups_ > 1 && width > lanes_ && filters_ / groups_ % width != 0)
        width -= lanes_;
    count_ = divideRoundingUp(filters_, width);
    for (int64_t panel = 0; panel < count_; ++panel)
        channelCount_ = std::max(channelCount_, channelsOfGroups(filters(panel)).count);
}

Range Panels::filters(int64_t panel) const
{
    const Range part = evenPart(vectors_, count_, panel);
    return {part.first * lanes_, std::min(part.end() * lanes_, filters_) - part.first * lanes_};
}

Range Panels::channelsOfGroups(Range filters) const
{
    const int64_t first = filters.first / (filters_ / groups_);
    const int64_t end = divideRoundingUp(filters.end(), filters_ / groups_);
    return {first * (channels_ / groups_), (end - first) * (channels_ / groups_)};
}

int64_t Panels::firstChannel(int64_t panel) const
{
    return groups_ == 1
               ? 0
               : std::min(channelsOfGroups(filters(panel)).first, channels_ - channelCount_);
}

Tensor Panels::spread(const Tensor &weights) const
{
    if (groups_ == 1)
        return weights;
    TensorType type = weights.type();
    const int64_t own = std::exchange(type.shape.back(), channelCount_);
    const int64_t taps = weights.count() / filters_ / own;
    Tensor result(std::move(type));
    for (int64_t panel = 0; panel < count_; ++panel) {
        for (int64_t filter = filters(panel).first; filter < filters(panel).end(); ++filter) {
            const int64_t offset = channelsOfGroups({filter, 1}).first - firstChannel(panel);
            for (int64_t row = filter * taps; row < (filter + 1) * taps; ++row)
                std::copy_n(&weights.values<const float>()[row * own], own,
                            &result.values<float>()[row * channelCount_ + offset]);
        }
    }
    return result;
}

} // namespace onnxinfer::cpu
