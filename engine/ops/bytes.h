// Operators on uint8 tensors that stand for real numbers.
#pragma once

#include "engine/ops/binary.h"
#include "engine/ops/pool.h"

namespace onnxinfer::ops {

constexpr int kByteValues = 256;

/// From a byte to a number.
struct Coding {
    int zero = 0;
    float scale = 1;

    float apply(uint8_t byte) const { return static_cast<float>(byte - zero) * scale; }
};

/// From a number to a byte: round(x / step) + zero, clamped. NaN gives the lowest.
struct Rounding {
    float step = 1;
    int zero = 0;
    uint8_t lowest = 0;
    uint8_t highest = kByteValues - 1;

    uint8_t apply(float x) const;
    auto operator<=>(const Rounding &) const = default;
};

/// Of float32.
struct ToBytes {
    Rounding rounding;

    static std::string_view name() { return "ToBytes"; }
    static TensorType infer(TypeList inputs) { return {DataType::UInt8, inputs[0].shape}; }
    void evaluate(TensorList inputs, const Tensor &output) const;
};

/// Any function of a byte.
struct Lookup {
    /// [kByteValues], of any element type.
    Tensor table;

    /// The one that gives the same float32 as the table, if any does.
    std::optional<Coding> coding() const;

    static std::string_view name() { return "Lookup"; }
    TensorType infer(TypeList inputs) const { return {table.element(), inputs[0].shape}; }
    void evaluate(TensorList inputs, const Tensor &output) const;
};

/// Decodes two tensors, which broadcast, combines them in float32 and rounds the result.
struct ByteBinary {
    Binary::Kind kind; ///< Add, Sub or Mul.
    Coding left;
    Coding right;
    Rounding rounding;

    /// Whether an input has a value of its own for each place on the output's innermost long axis.
    static bool fillsRows(const Shape &input, const Shape &output);

    static std::string_view name() { return "ByteBinary"; }
    static TensorType infer(TypeList inputs);
    void evaluate(TensorList inputs, const Tensor &output) const;
};

/// An average Pool of decoded bytes, as float32.
struct ByteMean {
    Coding coding;
    Window window;

    Pool pool() const { return {Pool::Kind::Average, window}; }

    static std::string_view name() { return "ByteMean"; }
    TensorType infer(TypeList inputs) const;
    void evaluate(TensorList inputs, const Tensor &output) const;
    double work(TypeList inputs, const TensorType &output) const
    {
        return pool().work(inputs, output);
    }
};

} // namespace onnxinfer::ops
