// Matrix products.
#pragma once

#include "engine/graph/op.h"

namespace onnxinfer::ops {

/// [batch..., M, K] x [batch..., K, N]. The inputs have one rank, and batch axes broadcast.
struct MatMul {
    static std::string_view name() { return "MatMul"; }
    static TensorType infer(TypeList inputs);
    static void evaluate(TensorList inputs, const Tensor &output);
    static double work(TypeList inputs, const TensorType &output)
    {
        return double(output.count()) * double(inputs[0].shape.back());
    }
};

} // namespace onnxinfer::ops
