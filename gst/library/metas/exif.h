// A photo says in its EXIF which way is up, but decoders do not read that. Only jpegparse does,
// which decodebin leaves out before GStreamer 1.24, and whose tag stays on for later pictures.
#pragma once

#include "engine/vision/geometry.h"
#include "gst/library/for_plugin.h"

#include <gst/gst.h>

#include <optional>

namespace onnxinfer::gst {

/// From now on, each decoder of photos in the pipeline of `element` tags each by its EXIF.
ONNXINFER_FOR_PLUGIN void watchExif(GstElement *element);

/// Of a frame that was tagged in this way.
ONNXINFER_FOR_PLUGIN std::optional<vision::Orientation> exifOrientationOf(GstBuffer *frame);

} // namespace onnxinfer::gst
