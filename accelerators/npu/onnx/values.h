// The values of a graph as it is written, with those of 8 bits in the QDQ form.
#pragma once

#include "accelerators/npu/onnx/emitter.h"

namespace onnxinfer::ops {
struct IntegerConv;
}

namespace onnxinfer::npu {

/// A provider runs an operator on integers only if it stands between DequantizeLinear and
/// QuantizeLinear. The engine spells those out as roundings, sums, products and casts, and has
/// folded some scales into its convolutions. This puts them together again.
class Values {
public:
    /// `graph` has been fitted.
    Values(const Graph &graph, Emitter &onnx);

    /// In the graph's order.
    void write(NodeId id);
    /// Each reader of bytes gets a DequantizeLinear of its own.
    Name nameOf(NodeId id);

private:
    /// A value that is (byte - zero + offset) x factor.
    struct Bytes {
        Name name;
        /// As its QuantizeLinear has them.
        float scale = 1;
        int zero = 0;
        float offset = 0;
        float factor = 1;
    };

    void findScales();
    std::optional<Bytes> bytesOf(NodeId id) const;
    std::optional<Bytes> asBytes(NodeId id);
    std::optional<Bytes> afterArithmetic(const Node &node, Bytes x) const;
    std::optional<Bytes> afterMoving(const Node &node, Bytes x);
    Name quantise(const Name &x, float scale, int zero);
    Name dequantise(const Name &bytes, float scale, int zero);
    Name writeIntegerConv(const ops::IntegerConv &op, const Node &node, float gain);

    const Graph &graph_;
    Emitter &onnx_;
    std::vector<Name> names_;
    std::vector<std::optional<Bytes>> bytes_;
    /// What a reader multiplies each value by, or 0: the scale that its steps once had.
    std::vector<float> scales_;
    /// A convolution that counts in steps is written in real numbers, larger by this much, up to
    /// and including its rounding.
    std::vector<float> gains_;
};

} // namespace onnxinfer::npu
