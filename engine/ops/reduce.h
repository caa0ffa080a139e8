// Operators that combine the elements along axes.
#pragma once

#include "engine/graph/op.h"
#include "engine/ops/indexing.h"

namespace onnxinfer::ops {

/// The reduced axes stay, with length 1.
struct Reduce {
    enum class Kind : uint8_t { Sum, Mean, Product, Min, Max };

    Kind kind;
    Axes axes; ///< Distinct.

    std::string_view name() const;
    TensorType infer(TypeList inputs) const;
    void evaluate(TensorList inputs, const Tensor &output) const;
};

struct Softmax {
    int axis = 0;

    static std::string_view name() { return "Softmax"; }
    static TensorType infer(TypeList inputs);
    void evaluate(TensorList inputs, const Tensor &output) const;
};

} // namespace onnxinfer::ops
