// Frames in the memory of GStreamer's Vulkan library, which is not linked but found at run time.
#pragma once

#include "gst/memory/vulkan/planes.h"

namespace onnxinfer::gst {

/// The caps features of such frames. None if the library was missing from the build, or is of
/// another release now, since its structures change between releases.
std::span<const char *const> vulkanFrameFeatures();

/// The device of the frames that come to `sinkPad` under `caps`. Null if they can only be mapped,
/// or are in other memory. Throws if there is no way to read them.
Domain domainOfVulkanFrames(GstPad *sinkPad, const GstCaps *caps);

/// False if the frame is not in Vulkan memory after all. Its domain is a GPU's.
bool findVulkanPlanes(const PlacedFrame &frame, Planes &planes);

} // namespace onnxinfer::gst
