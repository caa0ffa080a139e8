// A part of a frame, and the tensor that it becomes.
#pragma once

#include "engine/vision/convert/converter.h"

namespace onnxinfer::gpu {

/// The arguments of one vision::Converter::convert().
struct Crop {
    vision::Rect region;
    vision::Orientation orientation = vision::Orientation::Identity;
    vision::Preprocessing preprocessing;
    ImageFormat format;
    /// Where its tensor begins among the frame's.
    size_t offset = 0;
    vision::Margin margin;

    size_t byteSize() const
    {
        return size_t(format.width) * format.height * format.channels * sizeOf(format.element);
    }
};

} // namespace onnxinfer::gpu
