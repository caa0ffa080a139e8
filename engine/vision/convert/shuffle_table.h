// Fetching the samples that a resize needs from a row of any pixel format, with byte shuffles.
#pragma once

#include "engine/vision/convert/placement.h"

#include <span>
#include <vector>

namespace onnxinfer::vision::convert {

/// Tables and row buffers are padded to this many pixels: the floats in the widest vector.
constexpr int kMaxLanes = 16;

/// How one component's samples lie in a row.
struct SampleLayout {
    int frameWidth = 0;
    int stride = 1;
    int subsample = 0;
    int bytes = 1;
    bool bigEndian = false;

    /// From the start of the first sample to the end of the last.
    int rowBytes() const { return ((frameWidth - 1) >> subsample) * stride + bytes; }

    bool operator==(const SampleLayout &) const = default;
};

/// Gives each output pixel a 32-bit lane, with its first tap's sample in the low half and its
/// second's in the high half.
///
/// Gather instructions are slow or missing on most CPUs, but all can shuffle 16 bytes. So a block
/// of four lanes is the OR of a few shuffled 16-byte windows of the row, one from each pass.
/// Stride, subsampling, byte order, mirroring and scale all end here, and the kernels know none of
/// them.
struct ShuffleTable {
    static constexpr int kWindowBytes = 16;
    static constexpr int kBlockLanes = 4;
    /// The index that yields a zero byte.
    static constexpr uint8_t kZero = 0x80;

    int passes = 0;
    int blocks = 0;
    /// [pass][block]: where the window starts. It ends inside the row, unless that is shorter than
    /// one window.
    std::vector<int32_t> windows;
    /// [pass][block][byte]: which of the window's bytes goes there.
    std::vector<uint8_t> indices;

    /// `taps` is a whole number of blocks.
    void build(std::span<const Taps> taps, const SampleLayout &layout);
};

} // namespace onnxinfer::vision::convert
