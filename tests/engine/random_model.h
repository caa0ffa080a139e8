// Valid ONNX models of awkward shapes, from a seed.
#pragma once

#include "tests/engine/harness.h"

namespace onnxinfer::test {

/// A float tensor of the model. Its shape follows from ONNX's formulas, not from the engine.
struct Value {
    std::string name;
    Shape shape;

    int64_t rank() const { return std::ssize(shape); }
};

class RandomModel {
public:
    explicit RandomModel(uint64_t seed) : random(seed) {}

    Random random;

    /// A number of channels at or beside a vector's width.
    int64_t channels();
    Value input(const Shape &shape);
    /// An input of [N,C,...], usually with two spatial axes.
    Value image();
    /// An input of one to five axes.
    Value anyInput();
    /// Declares the output with the shape that the engine must find too.
    void output(const Value &value);

    // Each step adds an operator with random settings, or returns `x` if its rank does not suit.
    // All are continuous, so that a rounding error stays small through any chain of them.
    Value conv(const Value &x);
    /// A convolution that keeps the spatial axes as they are.
    Value sameConv(const Value &x, int64_t filters);
    Value batchNorm(const Value &x);
    Value activation(const Value &x);
    Value pool(const Value &x);
    Value resize(const Value &x);
    Value matMul(const Value &x);
    Value reduce(const Value &x);
    Value softmax(const Value &x);
    Value arithmetic(const Value &x);
    Value concat(const Value &x);
    Value slice(const Value &x);
    Value transpose(const Value &x);
    Value reshape(const Value &x);
    Value pad(const Value &x);
    Value gather(const Value &x);
    // The blocks of convolutional networks. They keep the spatial axes.
    Value convBlock(const Value &x);
    Value residual(const Value &x);
    Value concatChannels(const Value &x);
    Value sliceChannels(const Value &x);
    Value shuffleChannels(const Value &x);
    Value squeezeAndExcite(const Value &x);
    // These jump, so they go only among steps that round nothing.
    Value quantise(const Value &x);
    Value topK(const Value &x);
    Value select(const Value &x);
    /// Gives `x` back: plainly, or if `staged` through a node that only a run can lower.
    Value passOn(const Value &x);
    bool staged = false;

    /// Keeps the reference kernels quick.
    int64_t mostGrownElements = 6000;
    using Step = Value (RandomModel::*)(const Value &x);
    /// Branches out from `start` by `count` of the steps, and makes outputs of several results.
    void grow(const Value &start, int count, std::initializer_list<Step> steps);

    using Attributes = std::vector<ModelBuilder::Attribute>;
    Value node(const std::string &type, const std::vector<Value> &inputs, const Shape &shape,
               const Attributes &attributes = {});

    const ModelBuilder &builder() const { return builder_; }
    /// One line for each node.
    const std::string &listing() const { return listing_; }

private:
    struct Window {
        Shape kernel;
        Shape outputShape;
        Attributes attributes;
    };

    std::string newName();
    Value constant(const Tensor &values);
    Value weights(const Shape &shape, int64_t terms);
    /// An earlier value whose shape `suits`, if there is one.
    std::optional<Value> earlier(const std::function<bool(const Shape &)> &suits);
    /// An earlier value, a constant or a new input.
    Value operand(const Shape &shape);
    Window window(const Value &x, bool pooling);
    int64_t groupsOf(int64_t channels);
    Value convolve(const Value &x, int64_t filters, int64_t groups, Window window);
    Value concatAlong(const Value &x, int64_t axis);

    ModelBuilder builder_{19};
    std::string listing_;
    /// Inputs and results of steps, oldest first.
    std::vector<Value> values_;
    int names_ = 0;
};

} // namespace onnxinfer::test
