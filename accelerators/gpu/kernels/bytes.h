// Steps on bytes that stand for real numbers. Between steps they are floats, like all values.
#pragma once

#include "accelerators/gpu/kernel.h"
#include "engine/ops/bytes.h"

namespace onnxinfer::gpu {

/// The function that gives the byte, less its zero.
ops::Unary stepsOf(const ops::Rounding &rounding);
void addLookup(Schedule &schedule, const View &bytes, const Tensor &table, const View &result);
void addDecoding(Schedule &schedule, const View &bytes, ops::Coding coding, const View &result);
void addRounding(Schedule &schedule, const View &numbers, const ops::Rounding &rounding,
                 const View &result);
/// numbers + decoded bytes.
void addSum(Schedule &schedule, const View &numbers, const View &bytes, ops::Coding coding,
            const std::optional<ops::Rounding> &rounding, const View &result);

} // namespace onnxinfer::gpu
