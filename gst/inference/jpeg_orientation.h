// A JPEG says in its EXIF which way is up, but decoders do not read that. Only jpegparse does,
// which decodebin leaves out before GStreamer 1.24, and whose tag stays on for later pictures.
#pragma once

#include <gst/gst.h>

namespace onnxinfer::gst {

/// From now on, each decoder of JPEG in the pipeline of `element` tags each picture by its EXIF.
void tagJpegOrientations(GstElement *element);

} // namespace onnxinfer::gst
