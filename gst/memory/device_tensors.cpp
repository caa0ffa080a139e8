#include "gst/memory/device_tensors.h"

#include "engine/base/tensor.h"
#include "gst/core/registered_names.h"

#include <mutex>

namespace onnxinfer::gst {
namespace {

constexpr const char *kTensorMemoryType = "DeviceTensor";

/// What a memory has in common with its shares.
class Contents {
public:
    Contents(DeviceTensors tensors, size_t size) : tensors_(std::move(tensors)), size_(size) {}

    const DeviceTensors &tensors() const { return tensors_; }

    std::byte *onHost()
    {
        const std::scoped_lock lock(mutex_);
        if (!copy_) {
            auto copy = allocateBytes(size_);
            tensors_(0)->read({copy.get(), size_});
            copy_ = std::move(copy);
        }
        return copy_.get();
    }

private:
    DeviceTensors tensors_;
    size_t size_;
    std::mutex mutex_; // Guards copy_.
    std::shared_ptr<std::byte> copy_;
};

struct TensorMemory : GstMemory {
    std::shared_ptr<Contents> contents;
};

struct LostBytes final : DeviceBytes {
    explicit LostBytes(std::string reason) : reason(std::move(reason)) {}
    void read(std::span<std::byte> /*destination*/) const override { throw DeviceFailure(reason); }

    std::string reason;
};

void *mapTensors(GstMemory *memory, gsize /*size*/, GstMapFlags /*flags*/) noexcept
{
    try {
        return static_cast<TensorMemory *>(memory)->contents->onHost();
    } catch (const std::exception &error) {
        GST_ERROR_OBJECT(memory->allocator, "%s", error.what());
        return nullptr;
    }
}

GstMemory *shareTensors(GstMemory *memory, gssize offset, gssize size) noexcept
{
    auto *share =
        new (std::nothrow) TensorMemory{{}, static_cast<TensorMemory *>(memory)->contents};
    if (share) {
        gst_memory_init(share, GST_MEMORY_FLAG_READONLY, memory->allocator,
                        memory->parent ? memory->parent : memory, memory->maxsize, memory->align,
                        memory->offset + offset, size < 0 ? memory->size - offset : size);
    }
    return share;
}

void initAllocatorClass(void *klass, void * /*data*/)
{
    GST_ALLOCATOR_CLASS(klass)->free = [](GstAllocator *, GstMemory *memory) noexcept {
        delete static_cast<TensorMemory *>(memory);
    };
}

void initAllocator(GTypeInstance *instance, void * /*klass*/)
{
    GstAllocator *allocator = GST_ALLOCATOR_CAST(instance);
    allocator->mem_type = kTensorMemoryType;
    allocator->mem_map = mapTensors;
    allocator->mem_unmap = [](GstMemory *) {};
    allocator->mem_share = shareTensors;
    // So a copy goes to system memory.
    GST_OBJECT_FLAG_SET(allocator, GST_ALLOCATOR_FLAG_CUSTOM_ALLOC);
    GST_OBJECT_FLAG_SET(allocator, GST_OBJECT_FLAG_MAY_BE_LEAKED);
}

GstAllocator *tensorAllocator()
{
    static auto *const allocator = static_cast<GstAllocator *>(gst_object_ref_sink(g_object_new(
        g_type_register_static_simple(
            GST_TYPE_ALLOCATOR, registeredName("OnnxInferDeviceTensorAllocator"),
            sizeof(GstAllocatorClass), initAllocatorClass, sizeof(GstAllocator), initAllocator, {}),
        nullptr)));
    return allocator;
}

} // namespace

BufferPtr wrapDeviceTensors(DeviceTensors tensors, size_t size)
{
    auto *memory = new TensorMemory{{}, std::make_shared<Contents>(std::move(tensors), size)};
    gst_memory_init(memory, GST_MEMORY_FLAG_READONLY, tensorAllocator(), nullptr,
                    size + kTensorSlack, kTensorAlignment - 1, 0, size);
    BufferPtr buffer(gst_buffer_new());
    gst_buffer_append_memory(buffer.get(), memory);
    return buffer;
}

DeviceTensors deviceTensorsOf(GstBuffer *buffer)
{
    GstMemory *memory =
        gst_buffer_n_memory(buffer) == 1 ? gst_buffer_peek_memory(buffer, 0) : nullptr;
    // One that an element has cut is mapped, and measured, like any other.
    if (!memory || memory->allocator != tensorAllocator() || memory->offset != 0 ||
        memory->size + kTensorSlack != memory->maxsize)
        return {};
    return static_cast<TensorMemory *>(memory)->contents->tensors();
}

DeviceTensors lostTensors(const DeviceFailure &failure)
{
    return [lost = std::make_shared<const LostBytes>(failure.what())](size_t) { return lost; };
}

} // namespace onnxinfer::gst
