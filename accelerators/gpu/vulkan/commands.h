// Recording work for the GPU, and waiting for it.
#pragma once

#include "accelerators/gpu/vulkan/buffer.h"
#include "accelerators/gpu/vulkan/pipelines.h"

#include <stop_token>

namespace onnxinfer::gpu {

/// A command buffer that behaves as if everything ran in order, after all that was submitted
/// to its queue earlier. It has a barrier only where a command touches what another may still be
/// working on.
///
/// One thread at a time. The buffers and pipelines that it names must outlive its runs.
class Commands {
public:
    explicit Commands(std::shared_ptr<Context> context);
    /// Waits.
    ~Commands();
    Commands(const Commands &) = delete;
    Commands &operator=(const Commands &) = delete;

    VkCommandBuffer handle() const { return buffer_; }

    /// Waits, and forgets what was recorded.
    void begin();
    void copy(const Range &from, const Range &to);
    /// Of whole words.
    void clear(const Range &range);
    /// The shader writes binding 0, and reads the others. It may get more groups than asked for,
    /// and numbers them as invocation.glsl does.
    void dispatch(const Pipeline &pipeline, std::span<const Range> bindings,
                  std::span<const uint32_t> parameters, int64_t groups);
    /// Makes all that follows wait for all that precedes.
    void barrier();
    /// After a wait(), the host sees what was written.
    void end();
    /// For commands that are always submitted with others to follow.
    void endAsPrelude();

    /// As often as wanted, after a wait(). It goes to the idlest queue unless one is named, and
    /// returns the queue's number. `then` runs next, and is waited for with this.
    size_t submit(std::optional<size_t> queue = std::nullopt, const Commands *then = nullptr);
    /// Returns false if `stop` came first.
    bool wait(const std::stop_token &stop = {});

private:
    void touch(const Range &written, std::span<const Range> read);
    VkDescriptorSet describe(std::span<const Range> bindings);

    std::shared_ptr<Context> context_;
    const VolkDeviceTable &api_;
    Owned<VkCommandPool> pool_;
    VkCommandBuffer buffer_ = VK_NULL_HANDLE;
    Owned<VkFence> fence_;
    /// The queue on which it may be running.
    std::optional<size_t> pending_;
    bool wasLastWaitBrief_ = false;
    std::vector<Owned<VkDescriptorPool>> descriptorPools_;
    size_t descriptorSets_ = 0;
    /// Since the last barrier.
    std::vector<Range> read_;
    std::vector<Range> written_;
};

/// Runs what `record` gives, after all that has been submitted to the queue, and waits.
void runOnce(const std::shared_ptr<Context> &context, size_t queue,
             const std::function<void(Commands &commands)> &record);

} // namespace onnxinfer::gpu
