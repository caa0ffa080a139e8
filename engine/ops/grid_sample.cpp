#include "engine/ops/grid_sample.h"

#include "engine/ops/element_types.h"
#include "engine/ops/indexing.h"

namespace onnxinfer::ops {
namespace {

template <typename T>
void sampleGrid(const GridSample &op, TensorList inputs, const Tensor &output)
{
    const Shape &shape = inputs[0].shape();
    const Strides strides = denseStrides(shape);
    const int axes = inputs[0].rank() - 2;
    const int64_t channels = shape.back();
    const int64_t places = output.count() / channels;

    std::ranges::fill(output.values<T>(), 0);
    std::vector<GridSample::Taps<T>> taps(axes);
    Shape counts(axes);
    Shape tap(axes);
    for (int64_t place = 0; place < places; ++place) {
        const T *coordinates = &inputs[1].values<T>()[place * axes];
        for (int axis = 0; axis < axes; ++axis) {
            taps[axis] = op.taps(coordinates[axes - 1 - axis], shape[axis + 1]);
            counts[axis] = taps[axis].count;
        }
        if (elementCount(counts) == 0)
            continue;
        T *result = &output.values<T>()[place * channels];
        do {
            const T *pixel = &inputs[0].values<T>()[place / (places / shape[0]) * strides[0]];
            T weight = 1;
            for (int axis = 0; axis < axes; ++axis) {
                pixel += taps[axis].positions[tap[axis]] * strides[axis + 1];
                weight *= taps[axis].weights[tap[axis]];
            }
            for (int64_t c = 0; c < channels; ++c)
                result[c] += weight * pixel[c];
        } while (advance(tap, counts));
    }
}

} // namespace

int64_t GridSample::substitute(int64_t position, int64_t length) const
{
    if (padding == Padding::Border || length == 1)
        return std::clamp<int64_t>(position, 0, length - 1);
    // A mirror at the outer edge shows the outermost pixel again; one at its centre does not.
    const int64_t repeat = coordinates == Coordinates::Edges ? 1 : 0;
    const int64_t period = 2 * (length - 1 + repeat);
    const int64_t phase = (position % period + period) % period;
    return phase < length ? phase : period - repeat - phase;
}

TensorType GridSample::infer(TypeList inputs)
{
    requireFloat(inputs[0]);
    requireOneElementType(inputs);
    const Shape &data = inputs[0].shape;
    TensorType type = inputs[1];
    assert(data[0] == type.shape[0] && type.shape.back() == std::ssize(data) - 2);
    type.shape.back() = data.back();
    require(inputs[0].count() > 0 || type.count() == 0, "it has no pixels to sample");
    return type;
}

void GridSample::evaluate(TensorList inputs, const Tensor &output) const
{
    visitFloat(output.element(), [&]<typename T>(T) { sampleGrid<T>(*this, inputs, output); });
}

} // namespace onnxinfer::ops
