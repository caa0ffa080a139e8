// Frames on their way to a GPU, and back.
#include "accelerators/gpu/convert/converter.h"

#include "gst/memory/vulkan/frames.h"

namespace onnxinfer::gst {
namespace {

class VulkanConverter final : public DeviceConverter {
public:
    explicit VulkanConverter(const Gpu &device) : device_(device), converter_(device) {}

    std::optional<Result> convert(const PlacedFrame &frame,
                                  std::span<const vision::Crop> crops) override
    {
        if (Planes planes{};
            gpu::contextOf(frame.domain) == device_ && findVulkanPlanes(frame, planes))
            return convertPlanes(planes, crops);
        const bool isInRows = !frame.stored || !frame.stored->needsUnpacking();
        if (const auto planes =
                isInRows ? dmaBufPlanes(frame.info, frame.buffer, device_) : std::nullopt)
            return convertPlanes(*planes, crops);
        const BufferPtr pixels = mappable(frame);
        MappedFrame mapped(frame.info, pixels.get(), GST_MAP_READ);
        const auto planes = mappedPlanes(*mapped.get());
        return planes ? convertPlanes(*planes, crops) : std::nullopt;
    }

private:
    std::optional<Result> convertPlanes(const Planes &planes, std::span<const vision::Crop> crops)
    {
        auto converted = converter_.convert(planes.toFrame(), crops);
        if (!converted)
            return std::nullopt;
        return Result{gpu::tensorsIn(std::move(converted->tensors)),
                      std::move(converted->mappings)};
    }

    Gpu device_;
    gpu::Converter converter_;
};

BufferPtr wrapDownload(std::unique_ptr<gpu::Buffer> pixels)
{
    gpu::Buffer *owned = pixels.release();
    return BufferPtr(gst_buffer_new_wrapped_full(
        {}, owned->mapped(), owned->size(), 0, owned->size(), owned,
        [](void *data) noexcept { delete static_cast<gpu::Buffer *>(data); }));
}

std::unique_ptr<DeviceConverter> createConverter(const Domain &domain)
{
    const Gpu device = gpu::contextOf(domain);
    return device ? std::make_unique<VulkanConverter>(device) : nullptr;
}

BufferPtr readBack(const PlacedFrame &frame)
{
    const Gpu device = gpu::contextOf(frame.domain);
    Planes planes{};
    if (!device || !findVulkanPlanes(frame, planes))
        return nullptr;
    const gpu::Frame onDevice = planes.toFrame();
    BufferPtr copy = wrapDownload(gpu::download(device, onDevice));

    // This leaves out the metas that describe memory, such as the video meta.
    gst_buffer_copy_into(copy.get(), frame.buffer, GST_BUFFER_COPY_METADATA, 0, -1);
    GstVideoInfo &info = planes.info;
    for (size_t plane = 0; plane < onDevice.planes.size(); ++plane)
        info.offset[plane] = onDevice.offsetOf(plane);
    gst_buffer_add_video_meta_full(copy.get(), GST_VIDEO_FRAME_FLAG_NONE, info.finfo->format,
                                   info.width, info.height, info.finfo->n_planes, info.offset,
                                   info.stride);
    return copy;
}

} // namespace

extern constexpr FrameMemory kVulkanMemory = {
    .features = vulkanFrameFeatures,
    .domainOfFrames = domainOfVulkanFrames,
    .readBack = readBack,
    .createConverter = createConverter,
    .importsDmaBufsFor = gpu::kTensorFeature,
};

} // namespace onnxinfer::gst
