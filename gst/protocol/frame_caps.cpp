#include "gst/protocol/frame_caps.h"

#include "gst/core/caps_features.h"
#include "gst/gpu/vulkan_frames.h"

namespace onnxinfer::gst {

CapsPtr sourceVideoCaps()
{
    return inEveryFrameMemory(readableVideoCaps().get());
}

CapsPtr inEveryFrameMemory(const GstCaps *caps)
{
    CapsPtr all(gst_caps_copy(caps));
    for (const char *feature : vulkanFrameFeatures())
        all = joined(std::move(all), inMemory(caps, feature));
    return joined(std::move(all), inMemory(caps, "memory:DMABuf"));
}

} // namespace onnxinfer::gst
