// Operators that rearrange elements without looking at them.
#pragma once

#include "engine/graph/op.h"
#include "engine/ops/indexing.h"

namespace onnxinfer::ops {

/// Where in its input each element of an output lies, in elements.
struct StridedView {
    int64_t offset = 0;
    Strides strides;
};

struct Reshape {
    Shape shape;

    static std::string_view name() { return "Reshape"; }
    TensorType infer(TypeList inputs) const;
    static void evaluate(TensorList inputs, const Tensor &output);
};

struct Transpose {
    Axes permutation;

    StridedView view(const Shape &inputShape, const Strides &inputStrides) const;

    static std::string_view name() { return "Transpose"; }
    TensorType infer(TypeList inputs) const;
    void evaluate(TensorList inputs, const Tensor &output) const;
};

struct Slice {
    struct Range {
        int64_t start = 0;
        int64_t length = 0;
        int64_t step = 1; ///< May be negative.

        bool operator==(const Range &) const = default;
    };

    /// One for each axis.
    std::vector<Range> ranges;

    /// The slice that takes everything.
    static Slice whole(const Shape &shape);
    StridedView view(const Shape &inputShape, const Strides &inputStrides) const;

    static std::string_view name() { return "Slice"; }
    TensorType infer(TypeList inputs) const;
    void evaluate(TensorList inputs, const Tensor &output) const;
};

/// Repeats axes of length 1 up to `shape`, which has the input's rank.
struct Broadcast {
    Shape shape;

    static StridedView view(const Shape &inputShape, const Strides &inputStrides);

    static std::string_view name() { return "Broadcast"; }
    TensorType infer(TypeList inputs) const;
    void evaluate(TensorList inputs, const Tensor &output) const;
};

struct Concat {
    int axis = 0;

    static std::string_view name() { return "Concat"; }
    TensorType infer(TypeList inputs) const;
    void evaluate(TensorList inputs, const Tensor &output) const;
};

/// Surrounds the first input with the second, a single element.
struct Pad {
    Shape before;
    Shape after;

    static std::string_view name() { return "Pad"; }
    TensorType infer(TypeList inputs) const;
    void evaluate(TensorList inputs, const Tensor &output) const;
};

/// Picks along one axis by the second input: int64 of any shape, negative from the end.
struct Gather {
    int axis = 0;

    /// Where `index` points on an axis of `length`. Throws if that is outside it.
    static int64_t position(int64_t index, int64_t length);

    static std::string_view name() { return "Gather"; }
    TensorType infer(TypeList inputs) const;
    /// Throws for an index out of range.
    void evaluate(TensorList inputs, const Tensor &output) const;
};

} // namespace onnxinfer::ops
