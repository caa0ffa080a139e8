#include "accelerators/npu/onnx/pairs.h"

#include "accelerators/npu/onnx/grids.h"
#include "accelerators/npu/onnx/operators.h"

#include <cmath>

namespace onnxinfer::npu {
namespace {

using Form = Coded::Form;

Name pairNode(Emitter &onnx, std::string_view type, const Name &x, const Tensor &scales,
              const Tensor &zeros)
{
    // ONNX's own have 16 bits only from opset 21, which the runtimes on boards predate.
    return onnx.uncheckedNode(type, {x, onnx.constant(scales), onnx.constant(zeros)},
                              scales.rank() == 0 ? Attributes() : Attributes{{"axis", int64_t{0}}},
                              zeros.element() == DataType::UInt16 ? "com.microsoft" : "");
}

Name pairNode(Emitter &onnx, std::string_view type, const Name &x, Coding coding, Form form)
{
    const Tensor zero = form == Form::Signed
                            ? Tensor::of<int8_t>({}, {0})
                            : Tensor::of<int32_t>({}, {coding.zero}).as(coding.element);
    return pairNode(onnx, type, x, Tensor::of<float>({}, {coding.scale}), zero);
}

bool canBeZeroOf(const Coded &x, float origin)
{
    return origin >= 0 && origin <= float(x.coding.highest());
}

} // namespace

Coded quantise(Emitter &onnx, const Name &x, Coding coding)
{
    const bool onlySymmetric = onnx.profile().integers == Profile::Integers::SymmetricPairs;
    if (onlySymmetric && !coding.isSymmetric()) {
        const Name steps =
            onnx.node("Round", {coding.scale == 1 ? x : onnx.withNumber("Div", x, coding.scale)});
        return {writeClip(onnx, steps, float(-coding.zero), float(coding.highest() - coding.zero)),
                coding, Form::Floats};
    }
    const Form form = onlySymmetric ? Form::Signed : Form::Unsigned;
    return {pairNode(onnx, "QuantizeLinear", x, coding, form), coding, form};
}

Name dequantise(Emitter &onnx, const Coded &x, float scale, float origin)
{
    Coding coding = x.coding;
    if (x.form == Form::Input)
        coding = {scale, canBeZeroOf(x, origin) ? int(origin) : coding.zero, coding.element};
    if (x.form == Form::Floats)
        coding.scale = 1;
    Name y = x.form == Form::Floats ? x.name
                                    : pairNode(onnx, "DequantizeLinear", x.name, coding, x.form);
    const auto apply = [&](const char *type, float number) {
        const Tensor operand = Tensor::of<float>(Shape(onnx.profile().fewestAxes, 1), {number});
        y = onnx.node(type, {y, operandBeside(onnx, operand, coding.element)});
    };
    if (origin != float(coding.zero))
        apply("Add", (float(coding.zero) - origin) * coding.scale);
    if (scale != coding.scale)
        apply("Mul", scale / coding.scale);
    return y;
}

Name wholeNumbers(Emitter &onnx, const Coded &x, float origin)
{
    if (x.coding.scale == 1 || x.form == Form::Input || x.form == Form::Floats)
        return dequantise(onnx, x, 1, origin);
    const Name nearly = dequantise(onnx, x, 1, float(x.coding.zero));
    return dequantise(onnx, quantise(onnx, nearly, {1, x.coding.zero, x.coding.element}), 1,
                      origin);
}

Coded withZero(Emitter &onnx, const Coded &x, int zero)
{
    const Coding coding{x.coding.scale, zero, x.coding.element};
    if (x.form == Form::Input)
        return {x.name, coding, x.form};
    if (x.form == Form::Floats &&
        (!coding.isSymmetric() || onnx.profile().integers != Profile::Integers::SymmetricPairs))
        return {dequantise(onnx, x, 1, float(zero)), coding, x.form};
    if (x.form != Form::Floats && coding == x.coding)
        return x;
    return quantise(onnx, dequantise(onnx, x, coding.scale, float(zero)), coding);
}

Name dequantiseConstant(Emitter &onnx, const Name &integers, const Tensor &scales,
                        const Tensor &zeros)
{
    return pairNode(onnx, "DequantizeLinear", integers, scales, zeros);
}

Name operandBeside(Emitter &onnx, const Tensor &values, DataType element)
{
    std::optional<Grid> grid;
    if (onnx.profile().mayLackFloats)
        grid = element == DataType::UInt16 ? nearestWords(values) : findBytes(values);
    return grid ? dequantiseConstant(onnx, onnx.constant(grid->integers), grid->scales, grid->zeros)
                : onnx.constant(values);
}

} // namespace onnxinfer::npu
