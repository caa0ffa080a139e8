#include "engine/ops/pool.h"

#include "engine/ops/arithmetic.h"
#include "engine/ops/element_types.h"
#include "engine/ops/indexing.h"

namespace onnxinfer::ops {
namespace {

template <typename T>
void pool(const Pool &op, const Tensor &input, const Tensor &output)
{
    const auto data = input.values<T>();
    T *result = output.values<T>().data();
    const Shape kernel = kernelShape(op.window);
    const int64_t channels = input.shape().back();
    const Shape pixels(output.shape().begin(), output.shape().end() - 1);

    Shape position(pixels.size());
    Shape tap(kernel.size());
    std::vector<int64_t> covered;
    do {
        covered.clear();
        do {
            if (const auto pixel = sourcePixel(op.window, input.shape(), position, tap))
                covered.push_back(*pixel);
        } while (advance(tap, kernel));

        for (int64_t c = 0; c < channels; ++c) {
            T largest = arithmetic::lowest<T>();
            double sum = 0;
            for (const int64_t pixel : covered) {
                largest = arithmetic::maximum(largest, data[pixel * channels + c]);
                sum += data[pixel * channels + c];
            }
            *result++ =
                op.kind == Pool::Kind::Max ? largest : static_cast<T>(sum / double(covered.size()));
        }
    } while (advance(position, pixels));
}

} // namespace

TensorType Pool::infer(TypeList inputs) const
{
    if (kind == Kind::Average)
        requireFloat(inputs[0]);
    Shape shape = slide(window, inputs[0].shape);
    // Nothing else bounds a window that lies mostly in its padding.
    requireWithinLimit({inputs[0].element, kernelShape(window)});
    return {inputs[0].element, std::move(shape)};
}

void Pool::evaluate(TensorList inputs, const Tensor &output) const
{
    visitArithmetic(output.element(), [&]<typename T>(T) { pool<T>(*this, inputs[0], output); });
}

} // namespace onnxinfer::ops
