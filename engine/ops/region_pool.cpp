#include "engine/ops/region_pool.h"

#include "engine/ops/element_types.h"

#include <cmath>

namespace onnxinfer::ops {
namespace {

/// The positions along one axis that a bin draws on, with their weights.
template <typename T>
using BinTaps = std::vector<std::pair<int64_t, T>>;

/// NaN gives 0.
int64_t indexUpTo(double value, int64_t most)
{
    return value > 0 ? static_cast<int64_t>(std::min(value, double(most))) : 0;
}

template <typename T>
BinTaps<T> touchedPixels(T low, T high, int64_t bin, int64_t bins, int64_t length)
{
    const T start = std::round(low);
    const T size = std::max<T>(std::round(high) - start + 1, 1) / T(bins);
    const int64_t end = indexUpTo(std::ceil(T(bin + 1) * size) + start, length);
    BinTaps<T> taps;
    for (int64_t i = indexUpTo(std::floor(T(bin) * size) + start, length); i < end; ++i)
        taps.emplace_back(i, 1);
    return taps;
}

template <typename T>
BinTaps<T> sampledPixels(const RegionPool &op, T low, T high, int64_t bin, int64_t bins,
                         int64_t length)
{
    const T size = (op.leastSize ? std::max<T>(high - low, *op.leastSize) : high - low) / T(bins);
    const T start = low + T(bin) * size;
    const int64_t count = op.samples > 0 ? op.samples : indexUpTo(std::ceil(size), INT32_MAX);
    // A box may be of any size, so only the samples near the picture are visited.
    int64_t first = 0;
    int64_t end = count;
    if (op.samples == 0 && count > 1) {
        const double step = double(size) / double(count);
        first = indexUpTo((-1.0 - start) / step - 2, count);
        end = indexUpTo((double(length) - start) / step + 2, count);
    }

    const T share = op.kind == RegionPool::Kind::Average && count > 0 ? 1 / T(count) : 1;
    BinTaps<T> taps;
    for (int64_t i = first; i < end; ++i) {
        const T place = start + (T(i) + T(0.5)) * size / T(count);
        if (place >= -1 && place <= T(length)) {
            const int64_t before = indexUpTo(place, length - 1);
            const T fraction = before < length - 1 ? std::max<T>(place - T(before), 0) : 0;
            taps.emplace_back(before, (1 - fraction) * share);
            taps.emplace_back(std::min(before + 1, length - 1), fraction * share);
        }
    }
    // A sample outside the picture is zero, which may be the largest.
    if (op.kind == RegionPool::Kind::LargestTerm && std::ssize(taps) < 2 * count)
        taps.emplace_back(0, 0);
    return taps;
}

template <typename T>
void poolBin(bool sums, const T *picture, const Shape &shape, const BinTaps<T> &rows,
             const BinTaps<T> &columns, T *result)
{
    const int64_t channels = shape[3];
    const bool fromZero = sums || rows.empty() || columns.empty();
    std::fill_n(result, channels, fromZero ? 0 : -std::numeric_limits<T>::infinity());
    for (const auto &[y, rowWeight] : rows) {
        for (const auto &[x, columnWeight] : columns) {
            const T *pixel = picture + (y * shape[2] + x) * channels;
            const T weight = rowWeight * columnWeight;
            if (sums) {
                for (int64_t c = 0; c < channels; ++c)
                    result[c] += weight * pixel[c];
            } else {
                for (int64_t c = 0; c < channels; ++c)
                    result[c] = std::max(result[c], weight * pixel[c]);
            }
        }
    }
}

template <typename T>
void poolRegions(const RegionPool &op, TensorList inputs, const Tensor &output)
{
    const Shape &shape = inputs[RegionPool::Data].shape();
    const T *box = inputs[RegionPool::Boxes].values<T>().data();
    T *result = output.values<T>().data();
    const auto tapsOf = [&](T low, T high, int64_t bin, int64_t bins, int64_t length) {
        return op.kind == RegionPool::Kind::Max ? touchedPixels(low, high, bin, bins, length)
                                                : sampledPixels(op, low, high, bin, bins, length);
    };
    for (const int64_t index : inputs[RegionPool::Pictures].values<int64_t>()) {
        require(index >= 0 && index < shape[0], "a box lies in picture {} of a batch of {}", index,
                shape[0]);
        const T *picture =
            &inputs[RegionPool::Data].values<T>()[index * shape[1] * shape[2] * shape[3]];
        for (int64_t y = 0; y < op.rows; ++y) {
            const BinTaps<T> rows = tapsOf(box[1], box[3], y, op.rows, shape[1]);
            for (int64_t x = 0; x < op.columns; ++x, result += shape[3])
                poolBin(op.kind == RegionPool::Kind::Average, picture, shape, rows,
                        tapsOf(box[0], box[2], x, op.columns, shape[2]), result);
        }
        box += 4;
    }
}

} // namespace

TensorType RegionPool::infer(TypeList inputs) const
{
    constexpr int64_t mostSamples = 1024;
    requireFloat(inputs[Data]);
    requireOneElementType(inputs.first(Pictures));
    require(rows > 0 && columns > 0, "it cannot pool to {} by {}", rows, columns);
    require(samples >= 0 && samples <= mostSamples,
            "its sampling_ratio is {}, but must be between 0 and {}", samples, mostSamples);
    TensorType type{inputs[Data].element,
                    {inputs[Boxes].shape[0], rows, columns, inputs[Data].shape[3]}};
    require(inputs[Data].count() > 0 || type.count() == 0, "it has no pixels to pool");
    return type;
}

void RegionPool::evaluate(TensorList inputs, const Tensor &output) const
{
    visitFloat(output.element(), [&]<typename T>(T) { poolRegions<T>(*this, inputs, output); });
}

double RegionPool::work(TypeList inputs, const TensorType &output) const
{
    // For a box as large as the picture.
    const auto taps = [&](int64_t length, int64_t bins) {
        return 2 * double(samples > 0 ? samples : length / bins + 1);
    };
    return double(output.count()) * taps(inputs[Data].shape[1], rows) *
           taps(inputs[Data].shape[2], columns);
}

} // namespace onnxinfer::ops
