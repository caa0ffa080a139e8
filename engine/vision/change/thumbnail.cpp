#include "engine/vision/change/thumbnail.h"

#include <cmath>

namespace onnxinfer::vision {
namespace {

/// Two for each of the tensor's rows, however large the frame.
constexpr int kMostRowsInSquare = 2 * Thumbnail::kSide;

template <int Stride>
void addBytes(const uint8_t *__restrict from, uint32_t *__restrict sums, int count,
              int stride = Stride)
{
    for (ptrdiff_t i = 0; i < count; ++i)
        sums[i] += from[i * (Stride > 0 ? Stride : stride)];
}

void addSamples(const Frame &frame, const uint8_t *from, int stride, std::span<uint32_t> sums)
{
    const int count = int(sums.size());
    if (frame.depth > 8) {
        const int high = frame.bigEndian ? 0 : 1;
        for (uint32_t &sum : sums) {
            const int word = from[high] << 8 | from[1 - high];
            sum += word >> frame.shift & ((1 << frame.depth) - 1);
            from += stride;
        }
        return;
    }
    // The compiler uses vectors where it knows the stride.
    switch (stride) {
    case 1: return addBytes<1>(from, sums.data(), count);
    case 2: return addBytes<2>(from, sums.data(), count);
    case 4: return addBytes<4>(from, sums.data(), count);
    default: return addBytes<0>(from, sums.data(), count, stride);
    }
}

} // namespace

std::vector<Thumbnail::Samples> Thumbnail::samplesAlong(const convert::Axis &axis, int subsampling)
{
    std::vector<Samples> squares;
    const int end = axis.start + axis.count;
    for (int pixel = axis.start / kSide * kSide; pixel < end; pixel += kSide) {
        const auto sampleAt = [&](int edge) {
            return std::ldexp(axis.toFrame(std::clamp(edge, axis.start, end)), -subsampling) + 0.5;
        };
        const auto [from, to] = std::minmax({sampleAt(pixel), sampleAt(pixel + kSide)});
        const auto [first, count] = convert::pixelsBetween(from, to, axis.first >> subsampling,
                                                           (axis.last >> subsampling) + 1);
        squares.push_back({first, count});
    }
    return squares;
}

Thumbnail::Thumbnail(const Frame &frame, const convert::Placement &placement)
    : firstColumn_(placement.columns.start / kSide), firstRow_(placement.rows.start / kSide),
      transposed_(placement.transposed)
{
    for (int c = 0; c < (frame.model == ColorModel::Gray ? 1 : 3); ++c) {
        Layout layout{samplesAlong(placement.columns, frame.components[c].subsampleX),
                      samplesAlong(placement.rows, frame.components[c].subsampleY)};
        const auto [left, right] = std::ranges::minmax(
            {layout.columns.front(), layout.columns.back()}, {},
            [](const Samples &samples) { return std::pair(samples.first, samples.count); });
        layout.all = {left.first, right.first + right.count - left.first};
        components_.push_back(std::move(layout));
    }
}

std::pair<int, int> Thumbnail::blockOf(int column, int row) const
{
    const int along = (firstColumn_ + column) * kSide / BlockMask::kSide;
    const int down = (firstRow_ + row) * kSide / BlockMask::kSide;
    return transposed_ ? std::pair(down, along) : std::pair(along, down);
}

void Thumbnail::take(const Frame &frame, std::span<float> levels)
{
    const float level = std::ldexp(1.0f, 8 - frame.depth);
    float *to = levels.data();
    for (size_t c = 0; c < components_.size(); ++c) {
        const Component &component = frame.components[c];
        const auto &[columns, rows, all] = components_[c];
        runningSums_.resize(all.count + 1);
        for (const Samples &lines : rows) {
            const int taken = std::min(lines.count, kMostRowsInSquare);
            sums_.assign(all.count, 0);
            for (int i = 0; i < taken; ++i) {
                const int y = lines.first + (2 * i + 1) * lines.count / (2 * taken);
                addSamples(frame,
                           component.data + y * component.rowStride +
                               ptrdiff_t{all.first} * component.sampleStride,
                           component.sampleStride, sums_);
            }
            uint32_t total = 0;
            for (int x = 0; x < all.count; ++x)
                runningSums_[x + 1] = total += sums_[x];
            for (const auto [first, count] : columns) {
                const uint32_t *before = &runningSums_[first - all.first];
                *to++ = level * float(before[count] - before[0]) / float(count * taken);
            }
        }
    }
}

} // namespace onnxinfer::vision
