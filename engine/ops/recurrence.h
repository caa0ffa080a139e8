// The part of a recurrent layer that must go step by step.
#pragma once

#include "engine/ops/unary.h"

#include <array>

namespace onnxinfer::ops {

/// T steps of H cells with G gates, for B sequences in D directions.
///
/// The result is [T + stateCount(), D, B, H]: the hidden state after each step, then the final
/// states. It is zero past a sequence's end, and all zero for a sequence without steps.
struct Recurrence {
    enum Operand : uint8_t {
        Drive,   ///< [T, B, D, G x H]: what the input and the biases add to the gates.
        Weights, ///< [D, H, G x H]
        Initial, ///< [stateCount(), D, B, H]
        Lengths, ///< int64 [B]
        /// Optional. An LSTM's peepholes [D, 3 x H], or the bias [D, H] that a GRU's reset scales.
        Extra,
    };

    enum class Cell : uint8_t {
        Plain,
        Gru,            ///< The gates are update, reset, candidate. It resets the state.
        GruLinearFirst, ///< It resets the weighted state.
        Lstm,           ///< The gates are input, output, forget, candidate.
        CoupledLstm,    ///< The forget gate is one minus the input gate.
    };

    struct Activation {
        enum class Form : uint8_t {
            Function,
            Affine,      ///< alpha x + beta
            ScaledTanh,  ///< alpha tanh(beta x)
            Softsign,    ///< x / (1 + |x|)
            Thresholded, ///< x from alpha on, else 0.
        };

        /// The other forms take only their alpha and beta from it.
        Unary function;
        Form form = Form::Function;

        double apply(double x) const;
    };

    struct Direction {
        bool backwards = false;
        /// Of the gates, of the candidate, and of an LSTM's memory. A plain cell uses the first.
        std::array<Activation, 3> activations;
    };

    Cell cell = Cell::Plain;
    std::vector<Direction> directions;
    /// The bound on what goes into the activation of a gate or a candidate.
    std::optional<float> clip;

    bool isLstm() const { return cell >= Cell::Lstm; }
    int64_t gateCount() const { return isLstm() ? 4 : cell == Cell::Plain ? 1 : 3; }
    int64_t stateCount() const { return isLstm() ? 2 : 1; }
    /// Throws if a sequence is longer than `steps`.
    static void checkLengths(std::span<const int64_t> lengths, int64_t steps);

    static std::string_view name() { return "Recurrence"; }
    TensorType infer(TypeList inputs) const;
    void evaluate(TensorList inputs, const Tensor &output) const;
    static double work(TypeList inputs, const TensorType &output)
    {
        return double(inputs[Drive].count()) * double(output.shape.back());
    }
};

} // namespace onnxinfer::ops
