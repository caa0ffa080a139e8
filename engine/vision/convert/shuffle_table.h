// A fixed choice of bytes from a row, planned as byte shuffles.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

namespace onnxinfer::vision::convert {

/// Fills 32-bit lanes with bytes from anywhere in a row. Stride, subsampling, byte order, mirroring
/// and scale all end here, so the kernels know none of them.
///
/// Gather instructions are slow or missing on most CPUs, but all can shuffle 16 bytes. So a block
/// of four lanes is the OR of a few shuffled 16-byte windows of the row, one from each pass.
struct ShuffleTable {
    static constexpr int kWindowBytes = 16;
    static constexpr int kBlockLanes = 4;
    /// The index that yields a zero byte.
    static constexpr uint8_t kZero = 0x80;

    /// Where a lane's bytes are in the row, the least significant first; kNowhere for a zero.
    using Lane = std::array<int, 4>;
    static constexpr int kNowhere = std::numeric_limits<int>::max();

    int passes = 0;
    int blocks = 0;
    /// [pass][block]: where the window starts. It ends inside the row, unless that is shorter than
    /// one window.
    std::vector<int32_t> windows;
    /// [pass][block][byte]: which of the window's bytes goes there.
    std::vector<uint8_t> indices;

    /// `lanes` is a whole number of blocks.
    void build(std::span<const Lane> lanes, int rowBytes);
};

} // namespace onnxinfer::vision::convert
