// Steps along the lines of a view.
#pragma once

#include "accelerators/gpu/kernel.h"

namespace onnxinfer::gpu {

Refusal refuseLines(const Shape &shape, const Axes &axes, const Target &target);
void addSoftmax(Schedule &schedule, const View &source, int axis, const View &result);

} // namespace onnxinfer::gpu
