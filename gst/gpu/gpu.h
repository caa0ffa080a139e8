// What the elements do with a GPU. It needs no Vulkan header: a build without them has no Gpu
// but the null one.
#pragma once

#include "accelerators/gpu/convert/crop.h"
#include "accelerators/gpu/gpu.h"
#include "engine/runtime/runner.h"
#include "gst/core/video.h"
#include "gst/gpu/tensor_memory.h"

namespace onnxinfer::gst {

using Gpu = std::shared_ptr<gpu::Context>;

/// The likeliest to be fastest. Throws DeviceFailure if there is none.
Gpu openGpu();
/// Null for an accelerator of another kind.
Gpu gpuOf(const Accelerator &accelerator);

/// Whether `other` works, and is the same hardware as `own`.
bool canStandIn(const gpu::Context &other, const gpu::Context &own);
/// A runner on `device`. `accelerator` is that of `runner`, and a GPU's.
Runner movedTo(const Runner &runner, const Accelerator &accelerator, const Gpu &device);

struct Transfers {
    uint64_t uploads = 0;
    uint64_t downloads = 0;
};
/// By all of its users. None for a null one.
Transfers transfersOf(const Gpu &device);

/// A frame, and GStreamer's device if its caps put it in Vulkan memory.
struct PlacedFrame {
    const GstVideoInfo &info;
    GstBuffer *buffer;
    const Gpu &device;
};

/// The frame, or a copy in system memory if it lies on a device. May throw DeviceFailure.
BufferPtr mappable(const PlacedFrame &frame);

/// As gpu::Converter, for GStreamer's frames in any memory.
class GpuConverter {
public:
    struct Result {
        DeviceTensors tensors;
        std::vector<vision::Mapping> mappings;
    };

    static std::unique_ptr<GpuConverter> create(const Gpu &device);
    virtual ~GpuConverter() = default;

    virtual std::optional<Result> convert(const PlacedFrame &frame,
                                          std::span<const gpu::Crop> crops) = 0;
    virtual DeviceTensors upload(std::span<const std::byte> tensors) = 0;
};

} // namespace onnxinfer::gst
