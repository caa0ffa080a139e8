#include "gst/protocol/buffer_pool.h"

#include "engine/base/memory_quota.h"
#include "engine/base/tensor.h"

namespace onnxinfer::gst {

GstAllocationParams tensorAllocationParams()
{
    return {.flags = GST_MEMORY_FLAG_ZERO_PADDED,
            .align = kTensorAlignment - 1,
            .padding = kTensorSlack};
}

void requireFrameBufferWithinLimit(size_t size)
{
    const size_t limit = mebibytes(MemoryQuota::limits().tensorMb);
    require(size <= limit,
            "one frame needs a buffer of {} MiB, past the limit of {} MiB; use a smaller size or "
            "fewer objects",
            inMebibytes(size), limit >> 20);
}

BufferPtr BufferPool::acquire(size_t size)
{
    if (size == 0)
        return BufferPtr(gst_buffer_new());
    requireFrameBufferWithinLimit(size);

    if (size > capacity_) {
        // The number of crops creeps up, and each new pool starts empty.
        capacity_ =
            std::clamp(capacity_ + capacity_ / 2, size, mebibytes(MemoryQuota::limits().tensorMb));
        pool_.reset(gst_buffer_pool_new());
        GstStructure *config = gst_buffer_pool_get_config(pool_.get());
        const GstAllocationParams params = tensorAllocationParams();
        gst_buffer_pool_config_set_params(config, nullptr, capacity_, 0, 0);
        gst_buffer_pool_config_set_allocator(config, nullptr, &params);
        gst_buffer_pool_set_config(pool_.get(), config);
        gst_buffer_pool_set_active(pool_.get(), TRUE);
    }

    GstBuffer *buffer = nullptr;
    require(gst_buffer_pool_acquire_buffer(pool_.get(), &buffer, nullptr) == GST_FLOW_OK,
            "cannot allocate a buffer of {} bytes", size);
    gst_buffer_set_size(buffer, size);
    return BufferPtr(buffer);
}

void BufferPool::retire(GstBufferPool *pool)
{
    gst_buffer_pool_set_active(pool, FALSE);
    gst_object_unref(pool);
}

} // namespace onnxinfer::gst
