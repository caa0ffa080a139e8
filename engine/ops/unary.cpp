#include "engine/ops/unary.h"

#include "engine/ops/element_types.h"

#include <cmath>
#include <limits>
#include <numbers>

namespace onnxinfer::ops {
namespace {

/// Unlike std::clamp, defined when the bounds cross: the upper one wins.
double clamp(double x, double lowest, double highest)
{
    return std::min(std::max(x, lowest), highest);
}

} // namespace

Unary Unary::relu()
{
    return {Kind::Clamp, 0, std::numeric_limits<float>::infinity()};
}

double Unary::apply(double x) const
{
    switch (kind) {
    case Kind::Identity: break;
    case Kind::Abs: return std::abs(x);
    case Kind::Acos: return std::acos(x);
    case Kind::Acosh: return std::acosh(x);
    case Kind::Asin: return std::asin(x);
    case Kind::Asinh: return std::asinh(x);
    case Kind::Atan: return std::atan(x);
    case Kind::Atanh: return std::atanh(x);
    case Kind::Ceil: return std::ceil(x);
    case Kind::Clamp: return clamp(x, alpha, beta);
    case Kind::Cos: return std::cos(x);
    case Kind::Cosh: return std::cosh(x);
    case Kind::Elu: return x > 0 ? x : alpha * std::expm1(x);
    case Kind::Erf: return std::erf(x);
    case Kind::Exp: return std::exp(x);
    case Kind::Expm1: return std::expm1(x);
    case Kind::Floor: return std::floor(x);
    case Kind::Gelu: return 0.5 * x * std::erfc(-x / std::numbers::sqrt2);
    case Kind::HardSigmoid: return clamp(alpha * x + beta, 0, 1);
    case Kind::HardSwish: return x * clamp(alpha * x + beta, 0, 1);
    case Kind::LeakyRelu: return x > 0 ? x : alpha * x;
    case Kind::Log: return std::log(x);
    case Kind::Log1p: return std::log1p(x);
    case Kind::Quantise:
        // As among integers, there is no negative zero and no NaN, which becomes alpha.
        return std::min(std::fmax(std::nearbyint(static_cast<float>(x / gamma)), alpha), beta) + 0;
    case Kind::Round: return std::nearbyint(x);
    case Kind::Sigmoid: return 1 / (1 + std::exp(-x));
    case Kind::Silu: return x / (1 + std::exp(-x));
    case Kind::Sin: return std::sin(x);
    case Kind::Sinh: return std::sinh(x);
    case Kind::Softplus: return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
    case Kind::Sqrt: return std::sqrt(x);
    case Kind::Tan: return std::tan(x);
    case Kind::Tanh: return std::tanh(x);
    }
    return x;
}

std::string_view Unary::name() const
{
    static constexpr std::array names{
        "Identity", "Abs",      "Acos",     "Acosh", "Asin",        "Asinh",     "Atan",
        "Atanh",    "Ceil",     "Clamp",    "Cos",   "Cosh",        "Elu",       "Erf",
        "Exp",      "Expm1",    "Floor",    "Gelu",  "HardSigmoid", "HardSwish", "LeakyRelu",
        "Log",      "Log1p",    "Quantise", "Round", "Sigmoid",     "Silu",      "Sin",
        "Sinh",     "Softplus", "Sqrt",     "Tan",   "Tanh"};
    static_assert(names.size() == static_cast<size_t>(Kind::Tanh) + 1);
    return names[static_cast<size_t>(kind)];
}

TensorType Unary::infer(TypeList inputs) const
{
    requireFloat(inputs[0]);
    return inputs[0];
}

void Unary::evaluate(TensorList inputs, const Tensor &output) const
{
    visitFloat(output.element(), [&]<typename T>(T) {
        std::ranges::transform(inputs[0].values<T>(), output.values<T>().begin(),
                               [this](T x) { return static_cast<T>(apply(x)); });
    });
}

TensorType BitCast::infer(TypeList inputs) const
{
    require(sizeOf(to) == sizeOf(inputs[0].element), "{} and {} differ in size",
            toString(inputs[0].element), toString(to));
    return {to, inputs[0].shape};
}

void BitCast::evaluate(TensorList inputs, const Tensor &output)
{
    // Not every byte is a bool.
    if (output.element() == DataType::Bool)
        convertElements(inputs[0], output);
    else
        std::copy_n(inputs[0].bytes(), output.byteSize(), output.bytes());
}

} // namespace onnxinfer::ops
