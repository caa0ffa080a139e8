// For a build without the headers of GStreamer's Vulkan library.
#include "gst/memory/vulkan/frames.h"

namespace onnxinfer::gst {

std::span<const char *const> vulkanFrameFeatures()
{
    return {};
}

Domain domainOfVulkanFrames(GstPad * /*sinkPad*/, const GstCaps * /*caps*/)
{
    return nullptr;
}

bool findVulkanPlanes(const PlacedFrame & /*frame*/, Planes & /*planes*/)
{
    return false;
}

} // namespace onnxinfer::gst
