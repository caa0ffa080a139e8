// What to install when GStreamer cannot read a source.
#pragma once

#include <gst/gst.h>

#include <optional>
#include <string>

namespace onnxinfer::python {

/// What a message "missing-plugin" lacks, with its Debian package. Nothing for any other message,
/// and for what video does not need.
std::optional<std::string> missingPluginIn(GstMessage *message);

/// Whether this is how decodebin gives up, which it also does for a source without video.
bool isLackOfDecoder(const GError &error);

} // namespace onnxinfer::python
