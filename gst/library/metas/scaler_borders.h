// The borders that videoscale adds to keep a picture's shape. It does not tell metas about them.
#pragma once

#include "engine/vision/geometry.h"

#include <gst/video/video.h>

#include <optional>

namespace onnxinfer::gst {

struct ScalerBorders {
    GstVideoInfo info;
    /// Where the picture lies between them.
    vision::Rect inner;
};

/// Those that would keep the shape. Nothing if scaling keeps it anyway.
std::optional<ScalerBorders> bordersFor(const GstVideoInfo &from, const GstVideoInfo &to);

/// Whether a scaled frame has them. A scaler may stretch instead, and only the pixels show which.
bool hasBorders(GstBuffer *frame, const ScalerBorders &borders);

} // namespace onnxinfer::gst
