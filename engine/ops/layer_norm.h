// Layer normalisation, as one step.
#pragma once

#include "engine/graph/op.h"

namespace onnxinfer::ops {

/// (x - mean) / sqrt(variance + epsilon) x gains + shifts, along the last axis of float32. Only
/// passes::fuseTransformerSteps() makes one.
struct LayerNorm {
    enum Operand : uint8_t {
        Data,   ///< [..., C]
        Gains,  ///< [C]
        Shifts, ///< [C]
    };

    float epsilon;

    static std::string_view name() { return "LayerNorm"; }
    static TensorType infer(TypeList inputs) { return inputs[Data]; }
    void evaluate(TensorList inputs, const Tensor &output) const;
};

} // namespace onnxinfer::ops
