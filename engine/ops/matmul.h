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

/// softmax(queries x keys + mask) x values, with the softmax along rows and the products as
/// MatMul's. The mask is optional, has whole rows, and broadcasts to the scores. Only
/// passes::fuseTransformerSteps() gives one.
struct Attention {
    static std::string_view name() { return "Attention"; }
    static TensorType infer(TypeList inputs);
    static void evaluate(TensorList inputs, const Tensor &output);
    static double work(TypeList inputs, const TensorType &output)
    {
        return double(output.count()) / double(std::max<int64_t>(output.shape.back(), 1)) *
               double(inputs[1].shape.back()) *
               double(inputs[0].shape.back() + output.shape.back());
    }
};

} // namespace onnxinfer::ops
