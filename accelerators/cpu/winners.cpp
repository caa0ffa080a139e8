#include "accelerators/cpu/winners.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "accelerators/cpu/winners.cpp"
#include <hwy/foreach_target.h>

// After foreach_target.h, which includes this file again for each instruction set.
#include "accelerators/cpu/functions-inl.h"

HWY_BEFORE_NAMESPACE();
namespace onnxinfer::cpu::HWY_NAMESPACE {

using KeyTag = hn::RebindToSigned<Floats>;
using Keys = hn::Vec<KeyTag>;

constexpr int64_t kKeyLanes = hn::MaxLanes(KeyTag());

HWY_INLINE Keys sameKey(int64_t value)
{
    return hn::Set(KeyTag(), static_cast<int32_t>(value));
}

/// sortKey() of each float, inverted unless the largest should win.
HWY_INLINE Keys loadKeys(const float *from, bool largest)
{
    const Vector x = hn::LoadU(Floats(), from);
    const Keys magnitude = hn::BitCast(KeyTag(), hn::Abs(x));
    const auto negative = hn::RebindMask(KeyTag(), hn::Lt(x, splat(0)));
    const Keys keys =
        hn::IfThenElse(negative, hn::Neg(magnitude), hn::Min(magnitude, sameKey(kNanKey)));
    return hn::Xor(keys, sameKey(largest ? 0 : -1));
}

/// For each lane, the greatest key so far and where it first came.
struct Leaders {
    Keys keys;
    Keys places;
};

HWY_INLINE Leaders challenged(const Leaders &leaders, Keys keys, Keys places)
{
    return {hn::Max(leaders.keys, keys),
            hn::IfThenElse(hn::Gt(keys, leaders.keys), places, leaders.places)};
}

void findRowWinners(bool largest, Rows<const float> input, Extent extent, int64_t *winners)
{
    const Keys lanes = hn::Iota(KeyTag(), 0);
    const int64_t whole = extent.columns / kKeyLanes * kKeyLanes;
    const auto inTail = hn::FirstN(KeyTag(), extent.columns - whole);
    for (int64_t row = 0; row < extent.rows; ++row) {
        const float *from = input.data + row * input.pitch;
        Leaders leaders{sameKey(INT32_MIN), sameKey(0)};
        for (int64_t column = 0; column < whole; column += kKeyLanes)
            leaders = challenged(leaders, loadKeys(from + column, largest),
                                 hn::Add(lanes, sameKey(column)));
        leaders = challenged(
            leaders, hn::IfThenElse(inTail, loadKeys(from + whole, largest), sameKey(INT32_MIN)),
            hn::Add(lanes, sameKey(whole)));
        const auto won = hn::Eq(leaders.keys, hn::MaxOfLanes(KeyTag(), leaders.keys));
        winners[row] = hn::GetLane(
            hn::MinOfLanes(KeyTag(), hn::IfThenElse(won, leaders.places, sameKey(INT32_MAX))));
    }
}

void findColumnWinners(bool largest, Rows<const float> input, Extent extent, int64_t *winners)
{
    // A long piece of each row in turn: rows far apart compete for the same few cache lines.
    constexpr int64_t strip = 512;
    HWY_ALIGN int32_t keys[strip];
    HWY_ALIGN int32_t places[strip];
    for (int64_t first = 0; first < extent.columns; first += strip) {
        const int64_t width = std::min(strip, extent.columns - first);
        for (int64_t row = 0; row < extent.rows; ++row) {
            const float *from = input.data + row * input.pitch + first;
            for (int64_t i = 0; i < width; i += kKeyLanes) {
                Leaders leaders{loadKeys(from + i, largest), sameKey(row)};
                if (row > 0)
                    leaders =
                        challenged({hn::Load(KeyTag(), keys + i), hn::Load(KeyTag(), places + i)},
                                   leaders.keys, leaders.places);
                hn::Store(leaders.keys, KeyTag(), keys + i);
                hn::Store(leaders.places, KeyTag(), places + i);
            }
        }
        std::copy_n(places, width, winners + first);
    }
}

} // namespace onnxinfer::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace onnxinfer::cpu {

HWY_EXPORT(findRowWinners);
HWY_EXPORT(findColumnWinners);

void findRowWinners(bool largest, Rows<const float> input, Extent extent, int64_t *winners)
{
    HWY_DYNAMIC_DISPATCH(findRowWinners)(largest, input, extent, winners);
}

void findColumnWinners(bool largest, Rows<const float> input, Extent extent, int64_t *winners)
{
    HWY_DYNAMIC_DISPATCH(findColumnWinners)(largest, input, extent, winners);
}

} // namespace onnxinfer::cpu
#endif
