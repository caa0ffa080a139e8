// QuantizeLinear and DequantizeLinear, in the form that a provider takes.
#pragma once

#include "accelerators/npu/onnx/emitter.h"

namespace onnxinfer::npu {

/// A real number is (integer - zero) x scale.
struct Coding {
    float scale = 1;
    int zero = 0;
    /// UInt8 or UInt16.
    DataType element = DataType::UInt8;

    int highest() const { return element == DataType::UInt8 ? UINT8_MAX : UINT16_MAX; }
    bool isSymmetric() const { return element == DataType::UInt8 && zero == -INT8_MIN; }
    bool operator==(const Coding &) const = default;
};

/// Integers in the written model.
struct Coded {
    enum class Form : uint8_t {
        /// A provider knows one coding for each tensor: that of its QuantizeLinear.
        Unsigned,
        /// An input of the model, whose readers say what its coding is.
        Input,
        /// Less the zero point, as int8.
        Signed,
        /// Less the zero point, as float32.
        Floats,
    };

    Name name;
    Coding coding;
    Form form = Form::Unsigned;
};

Coded quantise(Emitter &onnx, const Name &x, Coding coding);
/// (integer - origin) x scale. It is a DequantizeLinear alone if those are the integers' own.
Name dequantise(Emitter &onnx, const Coded &x, float scale, float origin);
/// integer - origin, with no error from a scale.
Name wholeNumbers(Emitter &onnx, const Coded &x, float origin);
/// The same integers, as those of a coding with this zero point.
Coded withZero(Emitter &onnx, const Coded &x, int zero);

/// A constant's DequantizeLinear. There is one scale and zero point, or one for each filter.
Name dequantiseConstant(Emitter &onnx, const Name &integers, const Tensor &scales,
                        const Tensor &zeros);
/// A float32 constant that meets integers of this type in a sum or a product.
Name operandBeside(Emitter &onnx, const Tensor &values, DataType element);

} // namespace onnxinfer::npu
