#include "engine/ops/fourier.h"

#include "engine/ops/element_types.h"

#include <bit>
#include <complex>
#include <numbers>

namespace onnxinfer::ops {
namespace {

using Complex = std::complex<double>;

/// Without the standard product's slow care for infinities.
Complex complexProduct(Complex x, Complex y)
{
    return {x.real() * y.real() - x.imag() * y.imag(), x.real() * y.imag() + x.imag() * y.real()};
}

/// The power of two that a transform of `length` is computed with.
size_t workingLength(size_t length)
{
    return std::has_single_bit(length) ? length : std::bit_ceil(2 * length);
}

/// The forward transform. A length that is no power of two becomes a convolution with a chirp,
/// after Bluestein.
class FourierPlan {
public:
    explicit FourierPlan(size_t length) : row_(workingLength(length)), roots_(row_.size() / 2)
    {
        for (size_t k = 0; k < roots_.size(); ++k)
            roots_[k] = std::polar(1.0, -std::numbers::pi * double(k) / double(roots_.size()));
        if (row_.size() == length)
            return;
        for (size_t k = 0; k < length; ++k) {
            const double halfTurns = double(k * k % (2 * length)) / double(length);
            chirp_.push_back(std::polar(1.0, -std::numbers::pi * halfTurns));
            row_[k] = row_[(row_.size() - k) % row_.size()] =
                std::conj(chirp_[k]) / double(row_.size());
        }
        butterflies();
        filter_ = row_;
    }

    /// The input of transform(), and then its result.
    Complex &operator[](size_t index) { return row_[index]; }

    void transform()
    {
        if (chirp_.empty()) {
            butterflies();
            return;
        }
        for (size_t k = 0; k < row_.size(); ++k)
            row_[k] = k < chirp_.size() ? complexProduct(row_[k], chirp_[k]) : 0;
        butterflies();
        // Between two conjugations, the forward transform goes back.
        for (size_t k = 0; k < row_.size(); ++k)
            row_[k] = std::conj(complexProduct(row_[k], filter_[k]));
        butterflies();
        for (size_t k = 0; k < chirp_.size(); ++k)
            row_[k] = complexProduct(std::conj(row_[k]), chirp_[k]);
    }

private:
    void butterflies()
    {
        const size_t size = row_.size();
        for (size_t i = 1, reversed = 0; i < size; ++i) {
            reversed ^= size - (size >> (std::countr_zero(i) + 1));
            if (i < reversed)
                std::swap(row_[i], row_[reversed]);
        }
        for (size_t half = 1, step = size / 2; half < size; half *= 2, step /= 2) {
            for (size_t start = 0; start < size; start += 2 * half) {
                for (size_t k = 0; k < half; ++k) {
                    const Complex even = row_[start + k];
                    const Complex odd = complexProduct(row_[start + half + k], roots_[k * step]);
                    row_[start + k] = even + odd;
                    row_[start + half + k] = even - odd;
                }
            }
        }
    }

    std::vector<Complex> row_;
    std::vector<Complex> roots_;
    std::vector<Complex> chirp_;
    std::vector<Complex> filter_; ///< The transform of the chirp's conjugate.
};

} // namespace

TensorType Fourier::infer(TypeList inputs)
{
    requireFloat(inputs[0]);
    assert(inputs[0].rank() >= 2 && inputs[0].shape.back() == 2);
    // A plan holds about three rows.
    if (inputs[0].count() > 0)
        requireWithinLimit(
            {DataType::Float64, {3, int64_t(workingLength(inputs[0].shape.end()[-2])), 2}});
    return inputs[0];
}

void Fourier::evaluate(TensorList inputs, const Tensor &output) const
{
    const size_t length = output.shape().end()[-2];
    const double sign = inverse ? -1 : 1;
    const double divisor = inverse ? double(length) : 1;
    FourierPlan plan(length);
    visitFloat(output.element(), [&]<typename T>(T) {
        const auto from = inputs[0].values<T>();
        const auto to = output.values<T>();
        for (size_t row = 0; row < to.size(); row += 2 * length) {
            for (size_t k = 0; k < length; ++k)
                plan[k] = Complex(from[row + 2 * k], sign * from[row + 2 * k + 1]);
            plan.transform();
            for (size_t k = 0; k < length; ++k) {
                to[row + 2 * k] = static_cast<T>(plan[k].real() / divisor);
                to[row + 2 * k + 1] = static_cast<T>(sign * plan[k].imag() / divisor);
            }
        }
    });
}

double Fourier::work(TypeList /*inputs*/, const TensorType &output)
{
    return 8 * double(output.count()) * double(std::bit_width(size_t(output.shape.end()[-2])));
}

} // namespace onnxinfer::ops
