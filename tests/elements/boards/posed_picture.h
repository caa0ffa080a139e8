// The picture that every posed decoder gives, whatever it is fed.
#pragma once

#include <cstdint>

namespace onnxinfer::test::posed {

/// No multiple of any tile's size, so that the last ones are partly padding.
constexpr int kWidth = 326;
constexpr int kHeight = 182;

/// Component 0, 1 or 2 of 4:2:0, in its own samples. The top left quarter is white and the rest is
/// black, under a grain that shows any sample out of its place.
constexpr uint8_t sampleAt(int component, int x, int y)
{
    const int grain = (x * 7 + y * 13 + x * y + component * 5) % 11 - 5;
    if (component > 0)
        return uint8_t(128 + grain);
    return uint8_t((x < kWidth / 2 && y < kHeight / 2 ? 230 : 21) + grain);
}

} // namespace onnxinfer::test::posed
