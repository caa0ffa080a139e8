// Pictures of nothing, with the statistics of photos.
#pragma once

#include "engine/vision/frame.h"

#include <vector>

namespace onnxinfer::vision {

/// Overlapping shapes of all sizes, with a photo's spread of brightness, colour and texture.
class GeneratedPicture {
public:
    /// Together they are as varied in light and tint as an album.
    static constexpr int kCount = 8;

    /// The same `index`, below kCount, gives the same picture. It is square.
    GeneratedPicture(int index, int side);

    Frame frame() const { return packedRgb(pixels_.data(), side_, side_, ptrdiff_t{3} * side_); }

private:
    int side_;
    std::vector<uint8_t> pixels_;
};

} // namespace onnxinfer::vision
