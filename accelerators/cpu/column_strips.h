// Sharing work that runs down the columns of [outer, length, inner].
#pragma once

#include "accelerators/cpu/kernel.h"

namespace onnxinfer::cpu {

/// Calls task(block, first column, columns) for strips up to `width` that cover [outer, inner].
template <typename Task>
void forEachColumnStrip(Team &team, const AxisSplit &split, int64_t width, const Task &task)
{
    const int64_t strips = divideRoundingUp(split.inner, width);
    forEachRange(team, split.outer * strips, split.length * std::min(width, split.inner),
                 [&](int64_t item, int64_t end, int /*slot*/) {
                     for (; item < end; ++item) {
                         const int64_t column = item % strips * width;
                         task(item / strips, column, std::min(width, split.inner - column));
                     }
                 });
}

} // namespace onnxinfer::cpu
