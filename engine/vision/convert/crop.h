// A part of a frame, and the tensor that it becomes.
#pragma once

#include "engine/vision/convert/converter.h"

namespace onnxinfer::vision {

/// The arguments of one Converter::convert().
struct Crop {
    Rect region;
    Orientation orientation = Orientation::Identity;
    Preprocessing preprocessing;
    ImageFormat format;
    /// Where its tensor begins among the frame's.
    size_t offset = 0;
    Margin margin;

    size_t byteSize() const
    {
        return size_t(format.width) * format.height * format.channels * sizeOf(format.element);
    }
    bool operator==(const Crop &) const = default;
};

} // namespace onnxinfer::vision
