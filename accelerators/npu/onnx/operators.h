// Core operators in ONNX's terms.
#pragma once

#include "accelerators/npu/onnx/emitter.h"
#include "engine/ops/window.h"

#include <functional>

namespace onnxinfer::npu {

/// Of a fitted graph. `inputs` names the node's input of that number. Throws Unfit.
Name writeNode(Emitter &onnx, const Graph &graph, const Node &node,
               const std::function<Name(size_t)> &inputs);

/// A Relu, if that is enough.
Name writeClip(Emitter &onnx, const Name &x, float lowest, float highest);

/// Throws Unfit unless the provider takes such a layer. `input` is channels first.
void requireTakenLayer(const Profile &profile, const ops::Window &window, int64_t groups,
                       const Shape &input);
/// A Conv, or a Gemm if the window has no axes, of data, weights and bias.
Name writeLayer(Emitter &onnx, const ops::Window &window, int64_t groups, std::vector<Name> inputs,
                std::string_view type = "Conv");

} // namespace onnxinfer::npu
