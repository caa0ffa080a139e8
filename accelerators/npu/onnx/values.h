// The values of a graph as it is written, with those that are quantised as integers.
#pragma once

#include "accelerators/npu/onnx/pairs.h"
#include "engine/ops/binary.h"
#include "engine/ops/unary.h"

namespace onnxinfer::ops {
struct IntegerConv;
}

namespace onnxinfer::npu {

/// Null unless the node is such a function.
const ops::Unary *functionOf(const Node &node, ops::Unary::Kind kind);
bool isUnsigned(DataType element);
/// The second operand of such a node, if it is one float32.
std::optional<float> operandOf(const Graph &graph, const Node &node, ops::Binary::Kind kind);
/// What it adds, if that is a whole number such as a zero point. Otherwise 0.
int shiftOf(const Graph &graph, const Node &node);

/// A provider runs an operator on integers only if it stands between DequantizeLinear and
/// QuantizeLinear. The engine spells those out as roundings, sums, products and casts, and has
/// folded some scales into its convolutions. This puts them together again.
class Values {
public:
    /// `graph` has been fitted.
    Values(const Graph &graph, Emitter &onnx);

    /// In the graph's order.
    void write(NodeId id);
    /// Each reader of integers gets a DequantizeLinear of its own.
    Name nameOf(NodeId id);

private:
    /// A value that is (integer - origin) x factor.
    struct Quantised {
        Coded integers;
        float origin = 0;
        float factor = 1;
    };
    /// What a value's readers tell of it.
    struct Foresight {
        /// What one multiplies it by, or 0: the scale that its steps once had.
        float scale = 0;
        /// What is added to it before it is cast to bytes.
        std::optional<int> zero;
        /// A layer that counts in steps is written in real numbers, larger by this much, up to and
        /// including its rounding.
        float gain = 1;
        /// For a layer, that rounding.
        std::optional<NodeId> rounding;
    };

    void foresee();
    void foreseeLayerBefore(NodeId rounding, const std::vector<int> &uses);
    /// Of a Quantise that the provider has a QuantizeLinear for.
    std::optional<Coding> codingOf(NodeId id) const;

    std::optional<Quantised> asQuantised(NodeId id);
    Quantised afterRounding(NodeId id, Coding coding);
    std::optional<Quantised> afterArithmetic(const Node &node, Quantised x) const;
    std::optional<Quantised> afterMoving(const Node &node, Quantised x);
    void writeIntegerConv(NodeId id, const ops::IntegerConv &op);
    Name writeOther(NodeId id);

    const Graph &graph_;
    Emitter &onnx_;
    std::vector<Name> names_;
    std::vector<std::optional<Quantised>> quantised_;
    std::vector<Foresight> foreseen_;
};

} // namespace onnxinfer::npu
