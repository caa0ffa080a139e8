// Making GStreamer's elements, and ours, which are built into the module.
#pragma once

#include "engine/settings/settings.h"
#include "gst/core/handles.h"

namespace onnxinfer::python {

/// Debian has GStreamer's core elements in the package of its library.
constexpr std::string_view kCorePackage = "libgstreamer1.0-0";

/// Starts GStreamer and registers our elements, the first time. Any thread may call it.
void startGStreamer();

/// One of GStreamer's, which `bin` owns. Throws, naming the `package`, if it is not installed.
GstElement *addElement(GstElement *bin, const char *factory, std::string_view package);

/// One of ours, with those of the `settings` that are its properties.
GstElement *addOwnElement(GstElement *bin, const char *factory, const Settings &settings);

} // namespace onnxinfer::python
