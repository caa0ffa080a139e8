// Operators that read, write or find elements by int64 indices, negative from the end.
//
// Their kernels throw for an index out of range.
#pragma once

#include "engine/graph/op.h"
#include "engine/ops/indexing.h"

namespace onnxinfer::ops {

/// Turns the coordinates along the input's last axis into positions in a dense `space`.
struct Locate {
    Shape space;

    static std::string_view name() { return "Locate"; }
    TensorType infer(TypeList inputs) const;
    void evaluate(TensorList inputs, const Tensor &output) const;
};

/// result[a, b, c] = data[a, indices[a, b, c], c]. The indices' first and last axes repeat if they
/// have length 1.
struct GatherElements {
    static std::string_view name() { return "GatherElements"; }
    static TensorType infer(TypeList inputs);
    static void evaluate(TensorList inputs, const Tensor &output);
};

/// The reverse: data[a, indices[a, b, c], c] takes in updates[a, b, c], in the order of b.
struct Scatter {
    enum class Kind : uint8_t { Replace, Add, Mul, Min, Max };

    Kind kind = Kind::Replace;

    static std::string_view name() { return "Scatter"; }
    static TensorType infer(TypeList inputs);
    void evaluate(TensorList inputs, const Tensor &output) const;
};

/// The indices of the `count` first elements in order along an axis. NaN is the largest number.
struct TopK {
    int axis = 0;
    int64_t count = 1;
    bool largest = true;
    /// Which of two equal elements comes first.
    bool prefersLast = false;

    static std::string_view name() { return "TopK"; }
    TensorType infer(TypeList inputs) const;
    void evaluate(TensorList inputs, const Tensor &output) const;
    double work(TypeList inputs, const TensorType &output) const;
};

} // namespace onnxinfer::ops
