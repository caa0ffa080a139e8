// Where a region of a frame lands in a tensor, and which pixels each tensor pixel is made of.
#pragma once

#include "engine/vision/convert/crop.h"

namespace onnxinfer::vision::convert {

/// The pixels from `from` to `to`, both rounded down, among those from `least` to before `end`: the
/// first, and how many. There is at least one.
std::pair<int, int> pixelsBetween(double from, double to, int least, int end);

/// Two stored pixels, and the share of the second. They are the same pixel when that is 0.
struct Taps {
    int first = 0;
    int second = 0;
    float weight = 0;
};

/// One of the frame's stored axes, laid along one of the tensor's.
struct Axis {
    /// The region with its margin, in stored pixels.
    double origin = 0;
    double length = 0;
    bool reversed = false;
    /// The stored pixels that may be read.
    int first = 0;
    int last = 0;
    /// The resized region, in tensor pixels. It overhangs the tensor when it is cropped.
    int64_t offset = 0;
    int64_t resized = 0;
    /// The tensor pixels that show picture rather than padding.
    int start = 0;
    int count = 0;

    /// The stored coordinate of a tensor coordinate. Both are continuous.
    double toFrame(double position) const;
    /// Stored pixels for each of the tensor's; negative when reversed.
    double step() const { return (reversed ? -length : length) / double(resized); }
    /// What makes tensor pixel `start + index` in a plain bilinear resize.
    Taps taps(int index) const;

    bool operator==(const Axis &) const = default;
};

struct Placement {
    Axis columns; ///< The frame's x.
    Axis rows;    ///< The frame's y.
    /// Whether the frame's rows become the tensor's columns.
    bool transposed = false;
    /// For Mapping::region.
    Rect offered;

    /// The part of the tensor that is not padding.
    Rect picture() const;
    Affine toFrame() const;
};

Placement place(const Rect &region, double pixelAspect, Orientation orientation,
                const Preprocessing &preprocessing, const ImageFormat &format,
                const Margin &margin = {});

inline Placement place(const Crop &crop, double pixelAspect)
{
    return place(crop.region, pixelAspect, crop.orientation, crop.preprocessing, crop.format,
                 crop.margin);
}

} // namespace onnxinfer::vision::convert
