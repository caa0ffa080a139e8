#include "engine/vision/draw/pixel_set.h"

#include <algorithm>
#include <bit>

namespace onnxinfer::drawing {
namespace {

constexpr int kStripColumns = 64;

} // namespace

void PixelSet::reset(int width, int height)
{
    width_ = width;
    height_ = height;
    words_.assign(size_t(width / kStripColumns + 1) * height, 0);
}

template <typename Visit>
bool PixelSet::anyWord(const vision::Rect &area, Visit visit) const
{
    const int right = std::min(area.x + area.width, width_);
    const int bottom = std::min(area.y + area.height, height_);
    for (int x = std::max(area.x, 0), columns = 0; x < right; x += columns) {
        columns = std::min(kStripColumns - x % kStripColumns, right - x);
        const uint64_t bits = ~uint64_t{0} >> (kStripColumns - columns) << x % kStripColumns;
        const size_t strip = size_t(x / kStripColumns) * height_;
        for (int y = std::max(area.y, 0); y < bottom; ++y) {
            if (visit(strip + y, bits))
                return true;
        }
    }
    return false;
}

void PixelSet::add(const vision::Rect &area)
{
    anyWord(area, [&](size_t index, uint64_t bits) {
        words_[index] |= bits;
        return false;
    });
}

void PixelSet::remove(const vision::Rect &area)
{
    anyWord(area, [&](size_t index, uint64_t bits) {
        words_[index] &= ~bits;
        return false;
    });
}

bool PixelSet::touches(const vision::Rect &area) const
{
    return anyWord(area, [&](size_t index, uint64_t bits) { return (words_[index] & bits) != 0; });
}

int64_t PixelSet::countIn(const vision::Rect &area) const
{
    int64_t count = 0;
    anyWord(area, [&](size_t index, uint64_t bits) {
        if (const uint64_t word = words_[index] & bits)
            count += std::popcount(word);
        return false;
    });
    return count;
}

} // namespace onnxinfer::drawing
