// Determinants.
#pragma once

#include "engine/graph/op.h"

namespace onnxinfer::ops {

/// [batch..., N, N] -> [batch...].
struct Determinant {
    static std::string_view name() { return "Determinant"; }
    static TensorType infer(TypeList inputs);
    static void evaluate(TensorList inputs, const Tensor &output);
    static double work(TypeList inputs, const TensorType &output)
    {
        return double(output.count()) + double(inputs[0].count()) * double(inputs[0].shape.back());
    }
};

} // namespace onnxinfer::ops
