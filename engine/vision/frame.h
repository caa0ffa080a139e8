// A video frame in memory, described per component so that one converter serves every format.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace onnxinfer::vision {

enum class ColorModel : uint8_t { Gray, Rgb, Yuv };

/// How samples stand for light: as ordinary screens expect, or by one of BT.2100's two HDR curves.
enum class Transfer : uint8_t { Standard, Pq, Hlg };

/// The primaries. Those of standard definition are too near BT.709's to be told apart.
enum class Gamut : uint8_t { Bt709, Bt2020, DisplayP3 };

/// An interlaced frame's even and odd rows were taken at two moments.
enum class Scan : uint8_t { Progressive, EvenRowsFirst, OddRowsFirst };

/// Y, U or V; or R, G or B.
struct Component {
    const uint8_t *data = nullptr; ///< The first sample.
    ptrdiff_t rowStride = 0;       ///< Bytes.
    int sampleStride = 1;          ///< Bytes between neighbours in a row.
    /// Log2 of the subsampling. An odd frame has a last sample that covers fewer pixels.
    int subsampleX = 0;
    int subsampleY = 0;
};

/// Nothing outside the samples of the `width` x `height` pixels may be read.
struct Frame {
    int width = 0;
    int height = 0;
    ColorModel model = ColorModel::Rgb;
    /// Gray uses only the first.
    std::array<Component, 3> components;

    /// Above 8, a sample is a 16-bit word whose value is (word >> shift) & (2^depth - 1).
    int depth = 8;
    int shift = 0;
    bool bigEndian = false;

    /// False for studio range: 16..235, and 16..240 for chroma, scaled up with the depth.
    bool fullRange = true;
    /// The weights of red and blue in luma, which define a YUV frame's matrix.
    float kr = 0.299f;
    float kb = 0.114f;
    Transfer transfer = Transfer::Standard;
    Gamut gamut = Gamut::Bt709;

    Scan scan = Scan::Progressive;
    /// A pixel's width over its height.
    double pixelAspect = 1;
};

/// Pixels of `pixelBytes` that begin with red, green and blue.
inline Frame packedRgb(const uint8_t *pixels, int width, int height, ptrdiff_t rowStride,
                       int pixelBytes = 3)
{
    Frame frame{.width = width, .height = height};
    for (int c = 0; c < 3; ++c)
        frame.components[c] = {pixels + c, rowStride, pixelBytes};
    return frame;
}

} // namespace onnxinfer::vision
