// Layers whose data are integers, in the form that a provider takes.
#pragma once

#include "accelerators/npu/onnx/fitting.h"
#include "accelerators/npu/onnx/pairs.h"

namespace onnxinfer::ops {
struct IntegerConv;
}

namespace onnxinfer::npu {

/// Its result in real numbers, times `gain`. `x` has the layer's zero point.
Name writeIntegerLayer(Emitter &onnx, const ops::IntegerConv &op, const Coded &x, float gain);

/// The same with its result rounded, if the provider has one operator for that.
std::optional<Coded> writeRoundedLayer(Emitter &onnx, const ops::IntegerConv &op, const Coded &x,
                                       float gain, Coding result);

/// A Conv that reads the steps of `x`, times `factor`. The engine computes on 16 bits in floats, so
/// the integers of its weights have to be found again.
Name writeLayerOfSteps(Emitter &onnx, const ChannelsFirst &layer, const Coded &x, float factor,
                       float gain);

} // namespace onnxinfer::npu
