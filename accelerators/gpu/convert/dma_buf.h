// Reading a dma-buf without mapping it.
#pragma once

#include "accelerators/gpu/vulkan/commands.h"

namespace onnxinfer::gpu {

class DmaBuf {
public:
    /// The first `size` bytes of `fd`, which stays the caller's. Null if the device cannot import
    /// them, which is no failure of it.
    static std::shared_ptr<const DmaBuf> import(const std::shared_ptr<Context> &context, int fd,
                                                size_t size);

    /// Takes the buffer from its other users, copies from `offset` on, and gives it back.
    void copy(size_t offset, const Range &to, Commands &commands) const;

private:
    explicit DmaBuf(std::shared_ptr<Context> context) : context_(std::move(context)) {}

    bool create(size_t size);
    bool bind(int fd);

    std::shared_ptr<Context> context_;
    Owned<VkDeviceMemory> memory_;
    Owned<VkBuffer> buffer_;
};

} // namespace onnxinfer::gpu
