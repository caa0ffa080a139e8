// The pixels that belong to something, kept at the model's resolution until someone asks.
#pragma once

#include "engine/vision/geometry.h"

#include <memory>
#include <vector>

namespace onnxinfer::vision {

struct Mask {
    int width = 0;
    int height = 0;
    /// Row by row. Interpolated, the mask is where they are above `threshold`.
    std::shared_ptr<const std::vector<float>> values;
    float threshold = 0;
    /// From cells, of which the first covers 0..1, to the frame.
    Affine toFrame;
    /// In the frame. Nothing outside it belongs.
    Box limit;
    /// A later model made it, from the object's crop.
    bool isFromCascade = false;
    /// It is of an earlier frame, and the tracker has moved it here.
    bool isRecalled = false;
};

/// The part of a frame that a mask can touch.
struct Bitmap {
    Rect area;
    /// Row by row over `area`: 255 inside the mask, else 0.
    std::vector<uint8_t> pixels;
};

/// For a frame of this size. The area may be empty.
Bitmap rasterise(const Mask &mask, int width, int height);

struct PixelCounts {
    int64_t inBoth = 0;
    int64_t inOne = 0;
};

PixelCounts compare(const Bitmap &a, const Bitmap &b);

/// Whether no pixel belongs to it. Its limit must lie in the frame.
bool isBlank(const Mask &mask);

} // namespace onnxinfer::vision
