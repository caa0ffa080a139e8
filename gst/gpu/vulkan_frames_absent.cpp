// For a build without the headers of GStreamer's Vulkan library.
#include "gst/gpu/vulkan_frames.h"

namespace onnxinfer::gst {

std::span<const char *const> vulkanFrameFeatures()
{
    return {};
}

Gpu deviceOfFrames(GstPad * /*sinkPad*/, const GstCaps * /*caps*/)
{
    return nullptr;
}

bool findVulkanPlanes(const PlacedFrame & /*frame*/, Planes & /*planes*/)
{
    return false;
}

} // namespace onnxinfer::gst
