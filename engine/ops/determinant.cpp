#include "engine/ops/determinant.h"

#include "engine/base/interruption.h"
#include "engine/ops/arithmetic.h"
#include "engine/ops/element_types.h"

namespace onnxinfer::ops {
namespace {

/// Gaussian elimination with partial pivoting. It overwrites the matrix.
double eliminate(double *matrix, int64_t side)
{
    const auto row = [&](int64_t index) { return matrix + index * side; };
    double product = 1;
    for (int64_t k = 0; k < side; ++k) {
        throwIfInterrupted();
        int64_t pivot = k;
        for (int64_t i = k + 1; i < side; ++i) {
            if (arithmetic::sortsBefore(std::abs(row(pivot)[k]), std::abs(row(i)[k])))
                pivot = i;
        }
        if (pivot != k) {
            std::swap_ranges(row(k), row(k + 1), row(pivot));
            product = -product;
        }
        if (row(k)[k] == 0)
            return 0;
        product *= row(k)[k];
        for (int64_t i = k + 1; i < side; ++i) {
            const double factor = row(i)[k] / row(k)[k];
            for (int64_t j = k + 1; j < side; ++j)
                row(i)[j] -= factor * row(k)[j];
        }
    }
    return product;
}

} // namespace

TensorType Determinant::infer(TypeList inputs)
{
    requireFloat(inputs[0]);
    const Shape &shape = inputs[0].shape;
    if (shape.size() < 2 || shape.back() != shape.end()[-2])
        fail("it needs square matrices, but gets {}", toString(shape));
    return {inputs[0].element, {shape.begin(), shape.end() - 2}};
}

void Determinant::evaluate(TensorList inputs, const Tensor &output)
{
    const int64_t side = inputs[0].shape().back();
    const Tensor scratch({DataType::Float64, {side, side}});
    double *matrix = scratch.values<double>().data();
    visitFloat(output.element(), [&]<typename T>(T) {
        const T *next = inputs[0].values<T>().data();
        for (T &result : output.values<T>()) {
            std::copy_n(next, side * side, matrix);
            next += side * side;
            result = static_cast<T>(eliminate(matrix, side));
        }
    });
}

} // namespace onnxinfer::ops
