#include "gst/memory/vulkan/frames.h"

#include <gst/vulkan/vulkan.h>

#include <dlfcn.h>

namespace onnxinfer::gst {
namespace {

constexpr std::array kVulkanFeatures{GST_CAPS_FEATURE_MEMORY_VULKAN_IMAGE,
                                     GST_CAPS_FEATURE_MEMORY_VULKAN_BUFFER};

/// Only once one of the library's objects has come, so that it is loaded, and stays so.
template <typename Function>
Function *librarySymbol(const char *name)
{
    static void *const library = dlopen("libgstvulkan-1.0.so.0", RTLD_LAZY | RTLD_NOLOAD);
    void *symbol = dlsym(library ? library : RTLD_DEFAULT, name);
    require(symbol != nullptr,
            "GStreamer's Vulkan library has no {}; put vulkandownload before tensorconvert", name);
    return reinterpret_cast<Function *>(symbol);
}
#define LIBRARY_SYMBOL(name) librarySymbol<decltype(name)>(#name)

/// The very object that the elements upstream use, since each has a lock of its own.
std::shared_ptr<GstVulkanQueue> sharedQueue(GstPad *sinkPad)
{
    constexpr const char *type = GST_VULKAN_QUEUE_CONTEXT_TYPE_STR;
    const QueryPtr query(gst_query_new_context(type));
    GstContext *context = nullptr;
    if (gst_pad_peer_query(sinkPad, query.get()))
        gst_query_parse_context(query.get(), &context);
    const MiniObjectPtr<GstContext> fromApplication(
        gst_element_get_context(GST_PAD_PARENT(sinkPad), type));
    context = context ? context : fromApplication.get();

    const GValue *value =
        context ? gst_structure_get_value(gst_context_get_structure(context), type) : nullptr;
    if (!value || !G_VALUE_HOLDS_OBJECT(value) || !g_value_get_object(value))
        return nullptr;
    return {static_cast<GstVulkanQueue *>(g_value_dup_object(value)), gst_object_unref};
}

Gpu borrowQueue(const std::shared_ptr<GstVulkanQueue> &queue)
{
    GstVulkanDevice *device = queue->device;
    if (!LIBRARY_SYMBOL(gst_vulkan_instance_check_version)(device->instance, 1, 1, 0))
        throw DeviceFailure("GStreamer's Vulkan instance is older than 1.1");
    Gpu borrowed = gpu::Context::borrow({
        .instance = device->instance->instance,
        .hardware = LIBRARY_SYMBOL(gst_vulkan_device_get_physical_device)(device),
        .device = device->device,
        .handles = {queue->queue},
        .family = queue->family,
        .owner = queue,
        .setLocked = [queue = queue.get(), lock = LIBRARY_SYMBOL(gst_vulkan_queue_submit_lock),
                      unlock = LIBRARY_SYMBOL(gst_vulkan_queue_submit_unlock)](
                         bool locked) { (locked ? lock : unlock)(queue); },
    });
    if ((borrowed->hardware().queueFamilies[queue->family].queueFlags & VK_QUEUE_COMPUTE_BIT) == 0)
        throw DeviceFailure("GStreamer's Vulkan queue does not compute");
    return borrowed;
}

/// From GStreamer 1.24 on, a memory may be written on another queue, such as a video decoder's.
///
/// GStreamer's own elements also signal the next value. But no lock guards that count, and were we
/// and a decoder on another thread to take the same one, it would wait for ever for the one after.
/// So we leave the count alone, and finish with a reference picture before we return.
template <typename Memory>
void awaitOtherQueues(gpu::Context &context, const Memory &memory)
{
    const auto &barrier = memory.barrier.parent;
    if constexpr (requires { barrier.semaphore; }) {
        if (!barrier.semaphore)
            return;
        VkSemaphore semaphore = barrier.semaphore;
        const uint64_t value = barrier.semaphore_value;
        const VkSemaphoreWaitInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                       .semaphoreCount = 1,
                                       .pSemaphores = &semaphore,
                                       .pValues = &value};
        const VolkDeviceTable &api = context.api();
        const auto wait = api.vkWaitSemaphores ? api.vkWaitSemaphores : api.vkWaitSemaphoresKHR;
        context.check(wait(context.device(), &info, UINT64_MAX), "wait for a frame");
    } else if constexpr (requires { memory.timeline_semaphore; }) {
        // After 1.28 the semaphore is private, so the decoder may still be writing.
        require((memory.usage & VK_IMAGE_USAGE_VIDEO_DECODE_DST_BIT_KHR) == 0,
                "cannot wait for this GStreamer's Vulkan decoders; put vulkandownload before "
                "tensorconvert");
    }
}

template <typename Memory>
const Memory &readyToCopy(GstMemory *memory, gpu::Context &context)
{
    const auto &vulkan = *reinterpret_cast<const Memory *>(memory);
    // The bit for transfer sources is the same for buffers and images.
    require(vulkan.device->device == context.device() &&
                (vulkan.usage & VK_IMAGE_USAGE_TRANSFER_SRC_BIT) != 0,
            "a frame's Vulkan memory cannot be copied from, or is not on the device of the context "
            "gst.vulkan.queue");
    awaitOtherQueues(context, vulkan);
    return vulkan;
}

/// In each plane of an image; 0 for a format that does not lie in bytes as its video format does.
int texelBytes(VkFormat format, unsigned plane)
{
    switch (format) {
    case VK_FORMAT_R8_UNORM:
    case VK_FORMAT_G8_B8_R8_3PLANE_420_UNORM:
    case VK_FORMAT_G8_B8_R8_3PLANE_422_UNORM:
    case VK_FORMAT_G8_B8_R8_3PLANE_444_UNORM: return 1;
    case VK_FORMAT_R8G8_UNORM:
    case VK_FORMAT_R16_UNORM: return 2;
    case VK_FORMAT_R8G8B8_UNORM:
    case VK_FORMAT_B8G8R8_UNORM: return 3;
    case VK_FORMAT_R8G8B8A8_UNORM:
    case VK_FORMAT_R8G8B8A8_SRGB:
    case VK_FORMAT_B8G8R8A8_UNORM:
    case VK_FORMAT_B8G8R8A8_SRGB:
    case VK_FORMAT_R16G16_UNORM: return 4;
    case VK_FORMAT_G8_B8R8_2PLANE_420_UNORM: return 1 << plane;
    case VK_FORMAT_G10X6_B10X6R10X6_2PLANE_420_UNORM_3PACK16: return 2 << plane;
    default: return 0;
    }
}

/// There is an image for each plane, or one for all.
gpu::Plane imagePlane(const PlacedFrame &frame, unsigned plane, GstVideoInfo &stored)
{
    const bool isShared = gst_buffer_n_memory(frame.buffer) < GST_VIDEO_INFO_N_PLANES(&stored);
    GstMemory *memory = gst_buffer_peek_memory(frame.buffer, isShared ? 0 : plane);
    require(gst_memory_is_type(memory, GST_VULKAN_IMAGE_MEMORY_ALLOCATOR_NAME),
            "only some of a frame's planes are Vulkan images");
    const auto &image = readyToCopy<GstVulkanImageMemory>(memory, *gpu::contextOf(frame.domain));
    const VkImageCreateInfo &made = image.create_info;

    const unsigned c = firstComponent(stored, plane);
    const VkExtent3D extent{uint32_t(GST_VIDEO_INFO_COMP_WIDTH(&stored, c)),
                            uint32_t(GST_VIDEO_INFO_COMP_HEIGHT(&stored, c)), 1};
    const VkExtent3D needed =
        isShared ? VkExtent3D{uint32_t(stored.width), uint32_t(stored.height), 1} : extent;
    const int bytes = GST_VIDEO_INFO_COMP_PSTRIDE(&stored, c);
    const bool isPlanar = made.format >= VK_FORMAT_G8_B8_R8_3PLANE_420_UNORM;
    require(texelBytes(made.format, plane) == bytes && isPlanar == isShared &&
                made.extent.width >= needed.width && made.extent.height >= needed.height &&
                image.barrier.image_layout != VK_IMAGE_LAYOUT_UNDEFINED,
            "cannot read a {}x{} {} frame from a {}x{} Vulkan image of format {} in layout {}; put "
            "vulkandownload before tensorconvert",
            stored.width, stored.height, stored.finfo->name, made.extent.width, made.extent.height,
            int(made.format), int(image.barrier.image_layout));

    stored.stride[plane] = int(extent.width) * bytes;
    const VkImageAspectFlags aspect =
        isShared ? VK_IMAGE_ASPECT_PLANE_0_BIT << plane : int{VK_IMAGE_ASPECT_COLOR_BIT};
    const bool isReference = (image.usage & VK_IMAGE_USAGE_VIDEO_DECODE_DPB_BIT_KHR) != 0;
    return {
        gpu::Plane::InImage{image.image, image.barrier.image_layout, aspect, extent, isReference},
        size_t(stored.stride[plane]) * extent.height};
}

std::optional<gpu::Plane> bufferPlane(const PlacedFrame &frame, unsigned plane,
                                      const GstVideoInfo &stored)
{
    const auto bytes = findPlane(stored, frame.buffer, plane);
    if (!bytes || !gst_memory_is_type(bytes->memory, GST_VULKAN_BUFFER_MEMORY_ALLOCATOR_NAME))
        return std::nullopt;
    const auto &memory =
        readyToCopy<GstVulkanBufferMemory>(bytes->memory, *gpu::contextOf(frame.domain));
    return gpu::Plane{gpu::Plane::InBuffer{memory.buffer, bytes->offset}, bytes->size};
}

} // namespace

std::span<const char *const> vulkanFrameFeatures()
{
    guint major = 0, minor = 0, micro = 0, nano = 0;
    gst_version(&major, &minor, &micro, &nano);
    if (major != GST_VERSION_MAJOR || minor != GST_VERSION_MINOR)
        return {};
    return kVulkanFeatures;
}

Domain domainOfVulkanFrames(GstPad *sinkPad, const GstCaps *caps)
{
    const auto has = std::bind_front(gst_caps_features_contains, gst_caps_get_features(caps, 0));
    if (std::ranges::none_of(vulkanFrameFeatures(), has))
        return nullptr;
    try {
        if (const auto queue = sharedQueue(sinkPad))
            return gpu::domainOf(borrowQueue(queue));
        throw DeviceFailure("neither upstream nor the application gives the context "
                            "gst.vulkan.queue");
    } catch (const DeviceFailure &failure) {
        require(!has(GST_CAPS_FEATURE_MEMORY_VULKAN_IMAGE),
                "cannot read Vulkan images: {}; put vulkandownload before tensorconvert",
                failure.what());
        return nullptr;
    }
}

bool findVulkanPlanes(const PlacedFrame &frame, Planes &planes)
{
    const bool areImages = gst_buffer_n_memory(frame.buffer) > 0 &&
                           gst_memory_is_type(gst_buffer_peek_memory(frame.buffer, 0),
                                              GST_VULKAN_IMAGE_MEMORY_ALLOCATOR_NAME);
    planes = {storedInfo(frame.info, frame.buffer), {}, holdMemories(frame.buffer)};
    for (unsigned index = 0; index < GST_VIDEO_INFO_N_PLANES(&frame.info); ++index) {
        const auto plane = areImages ? imagePlane(frame, index, planes.info)
                                     : bufferPlane(frame, index, planes.info);
        if (!plane)
            return false;
        planes.planes.push_back(*plane);
    }
    return true;
}

} // namespace onnxinfer::gst
