// Arithmetic on single elements that is defined for every input.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

namespace onnxinfer::ops::arithmetic {

/// Where T's sums and products wrap around instead of overflowing.
template <typename T>
using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, T>;

template <typename T>
T add(T x, T y)
{
    return static_cast<T>(Wrapping<T>(x) + Wrapping<T>(y));
}

template <typename T>
T subtract(T x, T y)
{
    return static_cast<T>(Wrapping<T>(x) - Wrapping<T>(y));
}

template <typename T>
T multiply(T x, T y)
{
    const Wrapping<T> product = Wrapping<T>(x) * Wrapping<T>(y);
    return static_cast<T>(product);
}

template <typename T>
bool isNegative(T x)
{
    if constexpr (std::is_signed_v<T>)
        return x < 0;
    return false;
}

template <typename T>
T divide(T x, T y)
{
    if constexpr (std::is_integral_v<T>) {
        if (y == 0)
            return 0;
        // The lowest value over -1 traps.
        if (isNegative(y) && y == T(-1))
            return subtract(T{0}, x);
    }
    return static_cast<T>(x / y);
}

template <typename T>
T remainder(T x, T y)
{
    if constexpr (std::is_integral_v<T>)
        return y == 0 ? T{0} : subtract(x, multiply(divide(x, y), y));
    else
        return std::fmod(x, y);
}

template <typename T>
T modulo(T x, T y)
{
    const T rest = remainder(x, y);
    if constexpr (std::is_floating_point_v<T>) {
        if (rest == 0)
            return std::copysign(rest, y);
    }
    return rest != 0 && isNegative(rest) != isNegative(y) ? add(rest, y) : rest;
}

template <typename T>
T power(T base, T exponent)
{
    if constexpr (std::is_integral_v<T>) {
        T result = 1;
        T factor = isNegative(exponent) ? divide(T{1}, base) : base;
        const auto bits = static_cast<uint64_t>(exponent);
        for (uint64_t rest = isNegative(exponent) ? -bits : bits; rest != 0; rest >>= 1) {
            if ((rest & 1) != 0)
                result = multiply(result, factor);
            factor = multiply(factor, factor);
        }
        return result;
    } else {
        return std::pow(base, exponent);
    }
}

/// `function` of two integers, widened to 64 bits. Floats have no such functions.
template <typename T, typename Function>
T onBits(T x, T y, Function function)
{
    if constexpr (std::is_integral_v<T>)
        return static_cast<T>(function(Wrapping<T>(x), Wrapping<T>(y)));
    return x;
}

template <typename T>
T shiftLeft(T x, T y)
{
    return onBits(x, y, [](uint64_t bits, uint64_t by) { return by < 64 ? bits << by : 0; });
}

template <typename T>
T shiftRight(T x, T y)
{
    const uint64_t sign = isNegative(x) ? ~uint64_t{0} : 0;
    return onBits(x, y, [=](uint64_t bits, uint64_t by) {
        return by < 64 ? ((bits ^ sign) >> by) ^ sign : sign;
    });
}

/// NaN wins, here and in maximum().
template <typename T>
T minimum(T x, T y)
{
    return x < y || std::isnan(x) ? x : y;
}

template <typename T>
T maximum(T x, T y)
{
    return x > y || std::isnan(x) ? x : y;
}

/// An order fit for sorting: NaN comes after every number.
template <typename T>
bool sortsBefore(T x, T y)
{
    return x < y || (std::isnan(y) && !std::isnan(x));
}

/// What maximum() starts from.
template <typename T>
constexpr T lowest()
{
    if constexpr (std::is_floating_point_v<T>)
        return -std::numeric_limits<T>::infinity();
    else
        return std::numeric_limits<T>::lowest();
}

/// What minimum() starts from.
template <typename T>
constexpr T highest()
{
    if constexpr (std::is_floating_point_v<T>)
        return std::numeric_limits<T>::infinity();
    else
        return std::numeric_limits<T>::max();
}

} // namespace onnxinfer::ops::arithmetic
