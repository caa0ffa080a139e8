#include "engine/vision/redact/plane.h"

#include "engine/vision/draw/canvas.h"

#include <algorithm>
#include <bit>
#include <cstring>

namespace onnxinfer::redaction {
namespace {

/// Gives `loop` the usual strides as constants, so that the compiler can vectorise it.
template <typename Loop>
void withStride(ptrdiff_t stride, Loop loop)
{
    switch (stride) {
    case 1: return loop(std::integral_constant<ptrdiff_t, 1>());
    case 2: return loop(std::integral_constant<ptrdiff_t, 2>());
    case 4: return loop(std::integral_constant<ptrdiff_t, 4>());
    default: return loop(stride);
    }
}

uint16_t swappedIf(bool isSwapped, uint16_t word)
{
    return isSwapped ? uint16_t(word << 8 | word >> 8) : word;
}

} // namespace

Plane::Plane(const vision::Frame &frame, int component)
    : component_(frame.components[component]), depth_(frame.depth), shift_(frame.shift),
      bigEndian_(frame.bigEndian)
{
}

vision::Rect Plane::samplesOf(const vision::Rect &pixels) const
{
    const int x = pixels.x >> subsampleX();
    const int y = pixels.y >> subsampleY();
    return {x, y, ((pixels.x + pixels.width - 1) >> subsampleX()) + 1 - x,
            ((pixels.y + pixels.height - 1) >> subsampleY()) + 1 - y};
}

uint8_t *Plane::at(int column, int row) const
{
    return const_cast<uint8_t *>(component_.data) + row * component_.rowStride +
           ptrdiff_t(column) * component_.sampleStride;
}

void Plane::read(int column, int row, std::span<Level> levels) const
{
    const uint8_t *samples = at(column, row);
    const bool isSwapped = bigEndian_ != (std::endian::native == std::endian::big);
    withStride(component_.sampleStride, [=, spare = 16 - depth_, shift = shift_](auto stride) {
        if (spare == 8) {
            for (ptrdiff_t i = 0; i < std::ssize(levels); ++i)
                levels[i] = Level(samples[i * stride] << 8);
            return;
        }
        for (ptrdiff_t i = 0; i < std::ssize(levels); ++i) {
            uint16_t word = 0;
            std::memcpy(&word, samples + i * stride, sizeof word);
            levels[i] = Level(swappedIf(isSwapped, word) >> shift << spare);
        }
    });
}

void Plane::write(int column, int row, std::span<const Level> levels) const
{
    // Captured by value, since a byte that is stored could otherwise alias any of it.
    uint8_t *samples = at(column, row);
    const bool isSwapped = bigEndian_ != (std::endian::native == std::endian::big);
    withStride(component_.sampleStride, [=, spare = 16 - depth_, shift = shift_](auto stride) {
        const Level *from = levels.data();
        const ptrdiff_t count = std::ssize(levels);
        uint8_t *to = samples;
        if (spare == 8) {
            for (ptrdiff_t i = 0; i < count; ++i)
                to[i * stride] = uint8_t(Level(from[i] + 0x80) >> 8);
            return;
        }
        const auto half = Level(1 << spare >> 1);
        for (ptrdiff_t i = 0; i < count; ++i) {
            const uint16_t word =
                swappedIf(isSwapped, uint16_t(Level(from[i] + half) >> spare << shift));
            std::memcpy(to + i * stride, &word, sizeof word);
        }
    });
}

std::array<Level, 3> levelsOf(uint32_t color, vision::Frame format)
{
    std::array<uint8_t, 6> pixel{};
    format.width = format.height = 1;
    for (size_t c = 0; c < format.components.size(); ++c)
        format.components[c] = {.data = &pixel[2 * c]};
    drawing::Canvas(format, {0, 0, 1, 1}, vision::Orientation::Identity).fill({0, 0, 1, 1}, color);
    std::array<Level, 3> levels{};
    for (int c = 0; c < Plane::countIn(format); ++c)
        Plane(format, c).read(0, 0, {&levels[c], 1});
    return levels;
}

} // namespace onnxinfer::redaction
