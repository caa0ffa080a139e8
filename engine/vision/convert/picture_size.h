// The size that a model of free size is given for a picture.
#pragma once

#include <optional>

namespace onnxinfer::vision {

/// A picture's size when it is upright and its pixels are square.
struct PictureSize {
    double width = 0;
    double height = 0;
};

/// Most networks halve their maps five times, so their free sizes must be multiples of this.
constexpr int kUsualSizeStep = 32;

/// The settings short-side and long-side.
struct Sides {
    std::optional<int> shorter;
    /// A cap, which wins over `shorter`.
    std::optional<int> longer;
};

/// The sides of `fixed` that are not positive follow the frame, as `sides` say or else rounded up
/// to a multiple of `step`. Beside a fixed side, only the cap applies.
PictureSize sizeForFrame(PictureSize frame, PictureSize fixed, const Sides &sides, int step);

/// Likewise, but bounded, and rounded up in coarse steps so that few plans serve all crops.
PictureSize sizeForCrop(PictureSize crop, PictureSize fixed, const Sides &sides);

} // namespace onnxinfer::vision
