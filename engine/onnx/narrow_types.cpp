#include "engine/onnx/narrow_types.h"

#include "engine/base/error.h"
#include "engine/onnx/tensor_proto.h"

#include <onnx/onnx_pb.h>

#include <cmath>

namespace onnxinfer::importer {
namespace {

/// Which bit patterns of a float are no number.
enum class Specials : uint8_t { None, AsIeee, AllOnesIsNan, NegativeZeroIsNan };

struct NarrowType {
    int code;
    int bits;
    DataType widened;
    // For floats.
    int mantissaBits = 0;
    int bias = 0;
    Specials specials = Specials::None;

    float decodeFloat(unsigned pattern) const
    {
        const unsigned sign = 1u << (bits - 1);
        const unsigned magnitude = pattern & (sign - 1);
        const unsigned exponent = magnitude >> mantissaBits;
        const unsigned mantissa = magnitude - (exponent << mantissaBits);
        const bool isExtreme =
            specials == Specials::AsIeee && exponent == (sign - 1) >> mantissaBits;
        if ((isExtreme && mantissa != 0) ||
            (specials == Specials::AllOnesIsNan && magnitude == sign - 1) ||
            (specials == Specials::NegativeZeroIsNan && pattern == sign))
            return NAN;
        const unsigned significand = mantissa + (exponent > 0 ? 1u << mantissaBits : 0);
        const float value =
            isExtreme
                ? INFINITY
                : std::ldexp(float(significand), std::max(int(exponent), 1) - bias - mantissaBits);
        return pattern >= sign ? -value : value;
    }

    float decode(unsigned pattern) const
    {
        if (widened == DataType::Float32)
            return decodeFloat(pattern);
        const bool negative = widened == DataType::Int8 && pattern >> (bits - 1) != 0;
        return float(int(pattern) - (negative ? 1 << bits : 0));
    }
};

constexpr NarrowType kNarrowTypes[] = {
    {16, 16, DataType::Float32, 7, 127, Specials::AsIeee},          // bfloat16
    {17, 8, DataType::Float32, 3, 7, Specials::AllOnesIsNan},       // float8e4m3fn
    {18, 8, DataType::Float32, 3, 8, Specials::NegativeZeroIsNan},  // float8e4m3fnuz
    {19, 8, DataType::Float32, 2, 15, Specials::AsIeee},            // float8e5m2
    {20, 8, DataType::Float32, 2, 16, Specials::NegativeZeroIsNan}, // float8e5m2fnuz
    {21, 4, DataType::UInt8},
    {22, 4, DataType::Int8},
    {23, 4, DataType::Float32, 1, 1}, // float4e2m1
    {25, 2, DataType::UInt8},
    {26, 2, DataType::Int8},
};

} // namespace

bool isNarrowType(int code)
{
    return std::ranges::count(kNarrowTypes, code, &NarrowType::code) > 0;
}

Tensor readWidened(const onnx::TensorProto &proto, const std::filesystem::path &folder)
{
    const NarrowType &type = *std::ranges::find(kNarrowTypes, proto.data_type(), &NarrowType::code);
    const Tensor values = withContext(fmt::format("the tensor '{}'", proto.name()), [&] {
        return Tensor({DataType::Float32, {proto.dims().begin(), proto.dims().end()}});
    });

    // In every one of a tensor's fields, it lies as unsigned words would, the lowest bits first.
    const int perWord = std::max(8 / type.bits, 1);
    onnx::TensorProto stored = proto;
    stored.set_data_type(type.bits > 8 ? onnx::TensorProto::UINT16 : onnx::TensorProto::UINT8);
    stored.clear_dims();
    stored.add_dims((values.count() + perWord - 1) / perWord);
    const Tensor storedWords = readTensor(stored, folder).as(DataType::UInt16);
    const auto words = storedWords.values<const uint16_t>();

    size_t index = 0;
    for (float &value : values.values<float>()) {
        const unsigned shifted = words[index / perWord] >> (index % perWord * type.bits);
        value = type.decode(shifted & ((1u << type.bits) - 1));
        ++index;
    }
    return values.as(type.widened);
}

bool takesWidened(const SourceNode &node)
{
    return node.type == "DequantizeLinear" || node.type == "Cast";
}

} // namespace onnxinfer::importer
