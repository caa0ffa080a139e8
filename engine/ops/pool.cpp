#include "engine/ops/pool.h"

#include "engine/base/interruption.h"
#include "engine/ops/arithmetic.h"
#include "engine/ops/element_types.h"
#include "engine/ops/indexing.h"

namespace onnxinfer::ops {
namespace {

/// Calls `visit` for each output pixel, with the numbers of the input pixels under its window.
template <typename Visit>
void forEachWindow(const Window &window, const Shape &input, const Shape &output, Visit &&visit)
{
    const Shape kernel = kernelShape(window);
    const Shape pixels(output.begin(), output.end() - 1);
    Shape position(pixels.size());
    Shape tap(kernel.size());
    std::vector<int64_t> covered;
    do {
        throwIfInterrupted();
        covered.clear();
        do {
            if (const auto pixel = sourcePixel(window, input, position, tap))
                covered.push_back(*pixel);
        } while (advance(tap, kernel));
        visit(covered);
    } while (advance(position, pixels));
}

template <typename T>
void pool(const Pool &op, const Tensor &input, const Tensor &output)
{
    const auto data = input.values<T>();
    T *result = output.values<T>().data();
    const int64_t channels = input.shape().back();
    forEachWindow(op.window, input.shape(), output.shape(), [&](const Shape &covered) {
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
    });
}

template <typename T>
void findLargest(const Window &window, const Tensor &input, const Tensor &output)
{
    const auto data = input.values<T>();
    int64_t *result = output.values<int64_t>().data();
    const int64_t channels = input.shape().back();
    const int64_t pictureSize = input.count() / channels / input.shape()[0];
    forEachWindow(window, input.shape(), output.shape(), [&](const Shape &covered) {
        for (int64_t c = 0; c < channels; ++c) {
            const auto largest = std::ranges::max_element(
                covered, {}, [&](int64_t pixel) { return data[pixel * channels + c]; });
            *result++ = covered.empty() ? 0 : *largest % pictureSize;
        }
    });
}

} // namespace

std::string_view Pool::name() const
{
    static constexpr std::array names{"MaxPool", "AveragePool", "ArgMaxPool"};
    return names[static_cast<size_t>(kind)];
}

TensorType Pool::infer(TypeList inputs) const
{
    if (kind != Kind::Max)
        requireFloat(inputs[0]);
    Shape shape = slide(window, inputs[0].shape);
    // Nothing else bounds a window that lies mostly in its padding.
    requireWithinLimit({inputs[0].element, kernelShape(window)});
    return {kind == Kind::ArgMax ? DataType::Int64 : inputs[0].element, std::move(shape)};
}

void Pool::evaluate(TensorList inputs, const Tensor &output) const
{
    const Tensor &input = inputs[0];
    if (kind == Kind::ArgMax)
        visitFloat(input.element(), [&]<typename T>(T) { findLargest<T>(window, input, output); });
    else
        visitArithmetic(input.element(), [&]<typename T>(T) { pool<T>(*this, input, output); });
}

} // namespace onnxinfer::ops
