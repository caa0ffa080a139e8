// Running totals.
#pragma once

#include "engine/graph/op.h"

namespace onnxinfer::ops {

/// Each element combined with all that come before it along an axis.
struct Cumulate {
    enum class Kind : uint8_t { Sum, Product, LogSumExp };

    Kind kind;
    int axis = 0;

    static std::string_view name() { return "Cumulate"; }
    TensorType infer(TypeList inputs) const;
    void evaluate(TensorList inputs, const Tensor &output) const;
};

} // namespace onnxinfer::ops
