#include "engine/vision/draw/tint.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace onnxinfer::drawing {
namespace {

/// Components whose samples alternate in memory, as red, green and blue do. Blended together, they
/// are one run of words with no gaps, which the compiler vectorises.
struct Weave {
    /// Its data is the lowest of theirs.
    vision::Component layout;
    /// For the words of as many samples as a row has. What belongs to none has no weight.
    std::vector<uint16_t> weights;
    std::vector<uint16_t> values;
    /// From the first word of a sample to its last.
    int wordsInSample = 0;
};

bool alternate(const vision::Component &a, const vision::Component &b)
{
    return a.sampleStride == b.sampleStride && a.subsampleX == b.subsampleX &&
           std::abs(intptr_t(a.data) - intptr_t(b.data)) < a.sampleStride;
}

Weave weaveOf(std::span<const vision::Component> components, std::span<const unsigned> values,
              uint8_t opacity, int wordBytes, int width)
{
    Weave weave{std::ranges::min(components, {}, &vision::Component::data)};
    const size_t stride = weave.layout.sampleStride / wordBytes;
    weave.weights.resize(width * stride);
    weave.values.resize(width * stride);
    for (size_t c = 0; c < components.size(); ++c) {
        const int offset = int(components[c].data - weave.layout.data) / wordBytes;
        weave.wordsInSample = std::max(weave.wordsInSample, offset + 1);
        for (size_t word = offset; word < weave.weights.size(); word += stride) {
            weave.weights[word] = opacity;
            weave.values[word] = uint16_t(values[c]);
        }
    }
    return weave;
}

void tintBytes(uint8_t *bytes, int count, const Weave &weave)
{
    const uint16_t *weights = weave.weights.data();
    const uint16_t *values = weave.values.data();
    for (int i = 0; i < count; ++i)
        bytes[i] = uint16_t(values[i] * weights[i] + bytes[i] * (256 - weights[i]) + 128) >> 8;
}

void tintWords(uint8_t *bytes, int count, const Weave &weave, int shift, bool bigEndian)
{
    const uint16_t *weights = weave.weights.data();
    const uint16_t *values = weave.values.data();
    const int lowShift = bigEndian ? 8 : 0;
    const int highShift = 8 - lowShift;
    for (ptrdiff_t i = 0; i < count; ++i) {
        const unsigned word = bytes[2 * i] << lowShift | bytes[2 * i + 1] << highShift;
        const unsigned mixed =
            (values[i] * weights[i] + (word >> shift) * (256 - weights[i]) + 128) >> 8 << shift;
        const unsigned result = weights[i] > 0 ? mixed : word;
        bytes[2 * i] = uint8_t(result >> lowShift);
        bytes[2 * i + 1] = uint8_t(result >> highShift);
    }
}

/// Where the polygon's sides cross a height, from the left. Between each pair lies its inside.
void findCrossings(std::span<const vision::Point> corners, double y, std::vector<double> &crossings)
{
    crossings.clear();
    for (vision::Point from = corners.back(); const vision::Point to : corners) {
        if ((from.y < y) != (to.y < y))
            crossings.push_back(from.x +
                                (double(to.x) - from.x) * (y - from.y) / (double(to.y) - from.y));
        from = to;
    }
    std::ranges::sort(crossings);
}

void tintWeave(const vision::Frame &frame, const vision::Rect &window,
               std::span<const vision::Point> corners, const Weave &weave)
{
    const auto &[data, rowStride, sampleStride, subX, subY] = weave.layout;
    const auto firstAfter = [](double position, int subsample, int start, int length) {
        return int(std::clamp<double>(std::ceil(position / (1 << subsample) - 0.5),
                                      start >> subsample, ((start + length - 1) >> subsample) + 1));
    };
    const auto [highest, lowest] = std::ranges::minmax(corners, {}, &vision::Point::y);
    const int endRow = firstAfter(lowest.y, subY, window.y, window.height);
    std::vector<double> crossings;
    for (int row = firstAfter(highest.y, subY, window.y, window.height); row < endRow; ++row) {
        findCrossings(corners, (row + 0.5) * (1 << subY), crossings);
        for (size_t i = 0; i + 1 < crossings.size(); i += 2) {
            const int first = firstAfter(crossings[i], subX, window.x, window.width);
            const int last = firstAfter(crossings[i + 1], subX, window.x, window.width) - 1;
            if (last < first)
                continue;
            auto *bytes = const_cast<uint8_t *>(data) + row * rowStride + first * sampleStride;
            const int between = (last - first) * sampleStride;
            if (frame.depth > 8)
                tintWords(bytes, between / 2 + weave.wordsInSample, weave, frame.shift,
                          frame.bigEndian);
            else
                tintBytes(bytes, between + weave.wordsInSample, weave);
        }
    }
}

} // namespace

void tintPolygon(const vision::Frame &frame, const vision::Rect &window,
                 std::span<const vision::Point> corners, std::span<const unsigned> values,
                 uint8_t opacity)
{
    const auto isFinite = [](vision::Point point) { return std::isfinite(point.x + point.y); };
    if (corners.empty() || !std::ranges::all_of(corners, isFinite))
        return;
    const std::span components(frame.components);
    for (size_t first = 0, count = 0; first < values.size(); first += count) {
        count = 1;
        while (first + count < values.size() &&
               alternate(components[first], components[first + count]))
            ++count;
        tintWeave(frame, window, corners,
                  weaveOf(components.subspan(first, count), values.subspan(first, count), opacity,
                          frame.depth > 8 ? 2 : 1, window.width));
    }
}

} // namespace onnxinfer::drawing
