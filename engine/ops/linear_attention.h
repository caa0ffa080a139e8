// Attention whose memory is a matrix that each token updates.
#pragma once

#include "engine/graph/op.h"

namespace onnxinfer::ops {

/// T tokens of B sequences, with H states of K x V, each of which G queries read. All in float32.
///
/// The result is [B, H, T x G + kept x K, V]: the answers to the queries, then the kept states.
struct LinearAttention {
    enum Operand : uint8_t {
        Queries,   ///< [B, T, H, G, K]
        Keys,      ///< [B, T, H, K]
        Values,    ///< [B, T, H, V]
        Initial,   ///< [B, H, K, V]
        Retention, ///< [B, T, H, K]: what each row of the state is multiplied by first.
        /// Optional, [B, T, H]. With it, a token adds only this share of what the state does not
        /// yet answer to its key.
        Rates,
    };

    /// Whether the state after every token is kept, or only the last. There must be a token.
    bool keepsAll = false;

    static std::string_view name() { return "LinearAttention"; }
    TensorType infer(TypeList inputs) const;
    void evaluate(TensorList inputs, const Tensor &output) const;
    static double work(TypeList inputs, const TensorType &output)
    {
        return (double(inputs[Queries].count()) + 3 * double(inputs[Keys].count())) *
               double(output.shape.back());
    }
};

} // namespace onnxinfer::ops
