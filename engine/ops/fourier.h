// The discrete Fourier transform.
#pragma once

#include "engine/graph/op.h"

namespace onnxinfer::ops {

/// Of each row of complex numbers in [..., n, 2], for any n. The inverse also divides by n.
struct Fourier {
    bool inverse = false;

    static std::string_view name() { return "Fourier"; }
    static TensorType infer(TypeList inputs);
    void evaluate(TensorList inputs, const Tensor &output) const;
    static double work(TypeList inputs, const TensorType &output);
};

} // namespace onnxinfer::ops
