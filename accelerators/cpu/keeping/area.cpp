#include "accelerators/cpu/keeping/area.h"

#include "accelerators/cpu/winograd/loops.h"

#include <bit>

namespace onnxinfer::cpu {
namespace {

constexpr int64_t kBitsInWord = 64;

void setBits(std::span<uint64_t> bits, Interval which)
{
    for (int64_t first = which.first; first < which.end;) {
        const int64_t count = std::min(which.end - first, kBitsInWord - first % kBitsInWord);
        bits[first / kBitsInWord] |= ~uint64_t{0} >> (kBitsInWord - count) << first % kBitsInWord;
        first += count;
    }
}

} // namespace

Area::Area(Grid grid)
    : grid_(std::move(grid)), rows_(divideRoundingUp(grid_.height, grid_.side)),
      columns_(divideRoundingUp(grid_.width, grid_.side)), words_(columns_ / kBitsInWord + 1),
      bits_((rows_ + 1) * words_)
{
}

Interval Area::cellsOver(Interval pixels) const
{
    return {pixels.first / grid_.side, divideRoundingUp(pixels.end, grid_.side)};
}

void Area::markBlocks(const BlockMask &blocks, const Followers &followers)
{
    const Bits line = row(rows_);
    for (int y = 0; y < std::ssize(followers.down); ++y) {
        const std::span<const uint8_t> marks = blocks.row(y);
        auto mark = std::ranges::find(marks, 1);
        if (mark == marks.end())
            continue;
        std::ranges::fill(line, 0);
        for (; mark != marks.end(); mark = std::find(mark + 1, marks.end(), 1))
            setBits(line, cellsOver(followers.across[mark - marks.begin()]));
        const Interval rows = cellsOver(followers.down[y]);
        for (int64_t each = rows.first; each < rows.end; ++each)
            std::ranges::transform(row(each), line, row(each).begin(), std::bit_or());
    }
}

void Area::markRefreshed(double from, double to)
{
    // In whole tiles whatever the cells, so that all layers of one size refresh the same rows.
    constexpr int64_t side = winograd::kTileSide;
    const int64_t bands = divideRoundingUp(grid_.height, side);
    const auto first = int64_t(from * double(bands));
    for (int64_t band = first; band < std::min(int64_t(to * double(bands)), first + bands);
         ++band) {
        const int64_t top = band % bands * side;
        const Interval rows = cellsOver({top, std::min(top + side, grid_.height)});
        for (int64_t y = rows.first; y < rows.end; ++y)
            setBits(row(y), {0, columns_});
    }
}

void Area::select(const Change &change)
{
    std::ranges::fill(bits_, 0);
    for (size_t i = 0; i < change.blocks.size(); ++i)
        markBlocks(*change.blocks[i].mask, grid_.followers[i]);
    markRefreshed(change.refreshFrom, change.refreshTo);

    cells_.clear();
    for (int64_t y = 0; y < rows_; ++y) {
        int64_t start = 0;
        uint64_t carry = 0;
        for (int64_t index = 0; index < words_; ++index) {
            const uint64_t word = row(y)[index];
            for (uint64_t edges = word ^ (word << 1 | carry); edges != 0; edges &= edges - 1) {
                const int bit = std::countr_zero(edges);
                if (const int64_t x = index * kBitsInWord + bit; (word >> bit & 1) != 0)
                    start = x;
                else
                    cells_.add(y, {start, x - start});
            }
            carry = word >> (kBitsInWord - 1);
        }
    }
}

} // namespace onnxinfer::cpu
