// For a build without Vulkan, where every Gpu is null.
#include "gst/gpu/gpu.h"

namespace onnxinfer::gst {

Gpu openGpu()
{
    return gpuOf(*gpu::createAccelerator());
}

Gpu gpuOf(const Accelerator & /*accelerator*/)
{
    return nullptr;
}

bool canStandIn(const gpu::Context & /*other*/, const gpu::Context & /*own*/)
{
    return false;
}

Runner movedTo(const Runner &runner, const Accelerator & /*accelerator*/, const Gpu & /*device*/)
{
    return runner.sibling();
}

Transfers transfersOf(const Gpu & /*device*/)
{
    return {};
}

BufferPtr mappable(const PlacedFrame &frame)
{
    return ref(frame.buffer);
}

std::unique_ptr<GpuConverter> GpuConverter::create(const Gpu & /*device*/)
{
    return nullptr;
}

} // namespace onnxinfer::gst
