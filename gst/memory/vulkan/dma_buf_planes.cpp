#include "gst/memory/vulkan/planes.h"

#include <gst/allocators/gstdmabuf.h>

#include <poll.h>

namespace onnxinfer::gst {
namespace {

/// After this, mapping is left to do the waiting.
constexpr int kWriterPatienceMs = 1000;

/// Kept on a memory, which its pool brings round again and again.
struct Import {
    std::weak_ptr<gpu::Context> device;
    /// Null if the device has refused it.
    std::shared_ptr<const gpu::DmaBuf> buffer;
};

/// An allocator that maps in a way of its own, as VA-API's does, may be undoing a tiled layout.
bool isLinearDmaBuf(GstMemory *memory)
{
    static const auto plainMap = ObjectPtr<GstAllocator>(gst_dmabuf_allocator_new())->mem_map;
    return gst_is_dmabuf_memory(memory) && !GST_MEMORY_IS_NOT_MAPPABLE(memory) &&
           memory->allocator->mem_map == plainMap;
}

std::shared_ptr<const gpu::DmaBuf> importOnce(GstMemory *memory, const Gpu &device)
{
    static const GQuark key = g_quark_from_static_string("onnxinfer-dma-buf");
    // The branches of a tee share memories.
    static std::mutex mutex;
    const std::scoped_lock lock(mutex);

    GstMiniObject *holder = GST_MINI_OBJECT(memory->parent ? memory->parent : memory);
    auto *known = static_cast<Import *>(gst_mini_object_get_qdata(holder, key));
    if (!known || known->device.lock() != device) {
        known = new Import{
            device, gpu::DmaBuf::import(device, gst_dmabuf_memory_get_fd(memory), memory->maxsize)};
        gst_mini_object_set_qdata(holder, key, known,
                                  [](void *data) noexcept { delete static_cast<Import *>(data); });
    }
    return known->buffer;
}

/// Vulkan does not heed the fences that the kernel keeps with a dma-buf.
bool awaitWriters(GstMemory *memory)
{
    pollfd readable{.fd = gst_dmabuf_memory_get_fd(memory), .events = POLLIN};
    return poll(&readable, 1, kWriterPatienceMs) == 1 && readable.revents == POLLIN;
}

} // namespace

std::optional<Planes> dmaBufPlanes(const GstVideoInfo &info, GstBuffer *frame, const Gpu &device)
{
    if (!device->queues().importsDmaBuf)
        return std::nullopt;
    Planes found{storedInfo(info, frame)};
    for (unsigned plane = 0; plane < GST_VIDEO_INFO_N_PLANES(&info); ++plane) {
        const auto bytes = findPlane(found.info, frame, plane);
        if (!bytes || !isLinearDmaBuf(bytes->memory))
            return std::nullopt;
        auto imported = importOnce(bytes->memory, device);
        if (!imported || !awaitWriters(bytes->memory))
            return std::nullopt;
        found.planes.push_back(
            {gpu::Plane::InDmaBuf{std::move(imported), bytes->offset}, bytes->size});
    }
    return found;
}

} // namespace onnxinfer::gst
