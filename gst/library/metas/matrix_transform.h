// How GStreamer 1.28 tells metas that a picture is scaled, cropped, turned or put into another.
#pragma once

#include "engine/vision/geometry.h"

#include <gst/gst.h>

#include <optional>

namespace onnxinfer::gst {

struct PictureMove {
    /// From the pixels of one buffer to those of the next.
    vision::Affine affine;
    /// The whole of the new frame, and the part of it that shows the old one.
    vision::Rect frame;
    vision::Rect shown;
    /// Some of the old frame is left out.
    bool cuts = false;

    bool turns() const { return affine.xx <= 0 || affine.yy <= 0; }
};

/// From the arguments of a meta's transform function. Nothing for a transform of another type, or
/// one that does not keep boxes upright.
std::optional<PictureMove> pictureMoveOf(GQuark type, const void *data);

} // namespace onnxinfer::gst
