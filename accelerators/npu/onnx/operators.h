// Core operators in ONNX's terms.
#pragma once

#include "accelerators/npu/onnx/emitter.h"
#include "engine/ops/window.h"

#include <functional>

namespace onnxinfer::npu {

/// Of a fitted graph. `inputs` names the node's input of that number. Throws Unfit.
Name writeNode(Emitter &onnx, const Graph &graph, const Node &node,
               const std::function<Name(size_t)> &inputs);

/// A Conv, or a Gemm if the window has no axes, of data, weights and bias.
Name writeLayer(Emitter &onnx, const ops::Window &window, int64_t groups, std::vector<Name> inputs);

} // namespace onnxinfer::npu
