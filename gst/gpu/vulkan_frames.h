// Frames in the memory of GStreamer's Vulkan library, which is not linked but found at run time.
#pragma once

#include "gst/gpu/gpu.h"

namespace onnxinfer::gst {

struct Planes;

/// The caps features of such frames. None if the library was missing from the build, or is of
/// another release now, since its structures change between releases.
std::span<const char *const> vulkanFrameFeatures();

/// The device of the frames that come to `sinkPad` under `caps`. Null if they can only be mapped,
/// or are in other memory. Throws if there is no way to read them.
Gpu deviceOfFrames(GstPad *sinkPad, const GstCaps *caps);

/// False if the frame is not in Vulkan memory after all. `frame.device` is not null.
bool findVulkanPlanes(const PlacedFrame &frame, Planes &planes);

} // namespace onnxinfer::gst
