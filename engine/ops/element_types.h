// Which element types the core operators compute in. Float16 is only ever stored and converted.
#pragma once

#include "engine/base/error.h"
#include "engine/graph/op.h"

#include <array>

namespace onnxinfer::ops {

inline void requireFloat(const TensorType &type)
{
    require(type.element == DataType::Float32 || type.element == DataType::Float64,
            "it needs floating-point input, but gets {}", toString(type.element));
}

inline void requireOneElementType(TypeList inputs)
{
    for (const TensorType &input : inputs) {
        require(input.element == inputs[0].element,
                "its inputs must have one element type, but are {} and {}",
                toString(inputs[0].element), toString(input.element));
    }
}

/// Like visitType(), for a type that passed requireFloat().
template <typename Visitor>
void visitFloat(DataType type, Visitor &&visitor)
{
    if (type == DataType::Float64)
        visitor(double{});
    else
        visitor(float{});
}

/// Like visitType(), for the types that C++ computes in.
template <typename Visitor>
void visitArithmetic(DataType type, Visitor &&visitor)
{
    visitType(type, [&]<typename T>(T value) {
        if constexpr (std::is_arithmetic_v<T>)
            visitor(value);
        else
            fail("there is no arithmetic on {}", toString(type));
    });
}

/// Calls `visitor` with a type as large as `type`, for kernels that only move elements.
template <typename Visitor>
void visitSize(DataType type, Visitor &&visitor)
{
    switch (sizeOf(type)) {
    case 1: return visitor(std::array<std::byte, 1>{});
    case 2: return visitor(std::array<std::byte, 2>{});
    case 4: return visitor(std::array<std::byte, 4>{});
    default: return visitor(std::array<std::byte, 8>{});
    }
}

} // namespace onnxinfer::ops
