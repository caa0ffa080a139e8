// Pooling, channels last.
#pragma once

#include "engine/graph/op.h"
#include "engine/ops/window.h"

namespace onnxinfer::ops {

/// The largest or the mean of the input pixels under a window. Padding takes no part.
struct Pool {
    enum class Kind : uint8_t {
        Max,
        Average,
        ArgMax, ///< int64: the number within its picture of the first pixel that is the largest.
    };

    Kind kind;
    Window window;

    /// False if a window might lie in the padding alone.
    bool alwaysMeetsInput() const
    {
        return std::ranges::all_of(window, [](const WindowAxis &axis) {
            return axis.dilation == 1 && std::max(axis.padBefore, axis.padAfter) < axis.size;
        });
    }

    std::string_view name() const;
    TensorType infer(TypeList inputs) const;
    void evaluate(TensorList inputs, const Tensor &output) const;
    double work(TypeList /*inputs*/, const TensorType &output) const
    {
        return double(output.count()) * double(elementCount(kernelShape(window)));
    }
};

} // namespace onnxinfer::ops
