#include "accelerators/gpu/vulkan/commands.h"

#include <algorithm>
#include <chrono>
#include <thread>

namespace onnxinfer::gpu {
namespace {

constexpr uint32_t kSetsInPool = 64;
/// Independent commands past these gain nothing from overlapping, and each is compared with all.
constexpr size_t kMostBetweenBarriers = 64;
constexpr std::chrono::nanoseconds kStopInterval = std::chrono::milliseconds(20);
/// Work that is done within this is polled for. Waking up takes 30 us, a tenth of a small model.
constexpr std::chrono::milliseconds kBriefWait(1);

constexpr VkPipelineStageFlags kStages =
    VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
constexpr VkAccessFlags kWrites = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
constexpr VkAccessFlags kReads = VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT;

bool overlapsAny(const Range &range, std::span<const Range> others)
{
    return std::ranges::any_of(others, [&](const Range &other) {
        return range.buffer == other.buffer && range.offset < other.offset + other.range &&
               other.offset < range.offset + range.range;
    });
}

} // namespace

Commands::Commands(std::shared_ptr<Context> context)
    : context_(std::move(context)), api_(context_->api()),
      pool_(*context_, api_.vkCreateCommandPool, api_.vkDestroyCommandPool,
            VkCommandPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .queueFamilyIndex = context_->queues().family}),
      fence_(*context_, api_.vkCreateFence, api_.vkDestroyFence,
             VkFenceCreateInfo{.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO})
{
    const VkCommandBufferAllocateInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                           .commandPool = pool_.get(),
                                           .commandBufferCount = 1};
    context_->check(api_.vkAllocateCommandBuffers(context_->device(), &info, &buffer_),
                    "set up the GPU");
}

Commands::~Commands()
{
    if (pending_) {
        api_.vkWaitForFences(context_->device(), 1, &fence_.get(), VK_TRUE, UINT64_MAX);
        context_->finished(*pending_);
    }
}

void Commands::begin()
{
    wait();
    context_->check(api_.vkResetCommandPool(context_->device(), pool_.get(), 0), "record GPU work");
    for (const auto &pool : descriptorPools_)
        api_.vkResetDescriptorPool(context_->device(), pool.get(), 0);
    descriptorSets_ = 0;
    const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    context_->check(api_.vkBeginCommandBuffer(buffer_, &info), "record GPU work");
    barrier();
}

void Commands::barrier()
{
    const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, kWrites,
                                 kReads | kWrites};
    api_.vkCmdPipelineBarrier(buffer_, kStages, kStages, 0, 1, &memory, 0, nullptr, 0, nullptr);
    read_.clear();
    written_.clear();
}

void Commands::touch(const Range &written, std::span<const Range> read)
{
    if (written_.size() == kMostBetweenBarriers || overlapsAny(written, written_) ||
        overlapsAny(written, read_) ||
        std::ranges::any_of(read, [&](const Range &range) { return overlapsAny(range, written_); }))
        barrier();
    written_.push_back(written);
    read_.insert(read_.end(), read.begin(), read.end());
}

void Commands::copy(const Range &from, const Range &to)
{
    touch(to, {&from, 1});
    const VkBufferCopy region{from.offset, to.offset, from.range};
    api_.vkCmdCopyBuffer(buffer_, from.buffer, to.buffer, 1, &region);
}

void Commands::clear(const Range &range)
{
    touch(range, {});
    api_.vkCmdFillBuffer(buffer_, range.buffer, range.offset, range.range, 0);
}

VkDescriptorSet Commands::describe(std::span<const Range> bindings)
{
    const size_t pool = descriptorSets_++ / kSetsInPool;
    if (pool == descriptorPools_.size()) {
        const VkDescriptorPoolSize size{VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, kSetsInPool * kBindings};
        descriptorPools_.emplace_back(
            *context_, api_.vkCreateDescriptorPool, api_.vkDestroyDescriptorPool,
            VkDescriptorPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                       .maxSets = kSetsInPool,
                                       .poolSizeCount = 1,
                                       .pPoolSizes = &size});
    }
    VkDescriptorSetLayout layout = context_->pipelines().setLayout();
    const VkDescriptorSetAllocateInfo info{.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                           .descriptorPool = descriptorPools_[pool].get(),
                                           .descriptorSetCount = 1,
                                           .pSetLayouts = &layout};
    VkDescriptorSet set = VK_NULL_HANDLE;
    context_->check(api_.vkAllocateDescriptorSets(context_->device(), &info, &set),
                    "record GPU work");

    // A binding that specialisation leaves unread must still be valid, so the last one repeats.
    std::array<VkWriteDescriptorSet, kBindings> writes{};
    for (uint32_t i = 0; i < kBindings; ++i)
        writes[i] = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                     .dstSet = set,
                     .dstBinding = i,
                     .descriptorCount = 1,
                     .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                     .pBufferInfo = &bindings[std::min<size_t>(i, bindings.size() - 1)]};
    api_.vkUpdateDescriptorSets(context_->device(), kBindings, writes.data(), 0, nullptr);
    return set;
}

void Commands::dispatch(const Pipeline &pipeline, std::span<const Range> bindings,
                        std::span<const uint32_t> parameters, int64_t groups)
{
    touch(bindings[0], bindings.subspan(1));
    VkPipelineLayout layout = context_->pipelines().layout();
    VkDescriptorSet set = describe(bindings);
    api_.vkCmdBindPipeline(buffer_, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline->get());
    api_.vkCmdBindDescriptorSets(buffer_, VK_PIPELINE_BIND_POINT_COMPUTE, layout, 0, 1, &set, 0,
                                 nullptr);
    std::array<uint32_t, kParameters> words{};
    std::ranges::copy(parameters, words.begin());
    api_.vkCmdPushConstants(buffer_, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(words),
                            words.data());

    const int64_t rows = (groups - 1) / context_->limits().maxComputeWorkGroupCount[0] + 1;
    api_.vkCmdDispatch(buffer_, uint32_t((groups - 1) / rows + 1), uint32_t(rows), 1);
}

void Commands::end()
{
    const VkMemoryBarrier memory{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, kWrites,
                                 VK_ACCESS_HOST_READ_BIT};
    api_.vkCmdPipelineBarrier(buffer_, kStages, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &memory, 0,
                              nullptr, 0, nullptr);
    endAsPrelude();
}

void Commands::endAsPrelude()
{
    context_->check(api_.vkEndCommandBuffer(buffer_), "record GPU work");
}

size_t Commands::submit(std::optional<size_t> queue, const Commands *then)
{
    const size_t number = queue.value_or(context_->idlestQueue());
    const std::array buffers{buffer_, then ? then->buffer_ : VK_NULL_HANDLE};
    context_->check(api_.vkResetFences(context_->device(), 1, &fence_.get()),
                    "give work to the GPU");
    context_->submit(number,
                     {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                      .commandBufferCount = then ? 2u : 1u,
                      .pCommandBuffers = buffers.data()},
                     fence_.get());
    pending_ = number;
    return number;
}

bool Commands::wait(const std::stop_token &stop)
{
    const auto start = std::chrono::steady_clock::now();
    const auto isBrief = [&] { return std::chrono::steady_clock::now() < start + kBriefWait; };
    // A GPU that hangs is reset by its driver, which then reports it lost.
    while (pending_) {
        const bool polls = wasLastWaitBrief_ && isBrief();
        const VkResult result = api_.vkWaitForFences(context_->device(), 1, &fence_.get(), VK_TRUE,
                                                     polls ? 0 : kStopInterval.count());
        context_->check(result, "finish work on the GPU");
        if (result != VK_TIMEOUT) {
            context_->finished(*pending_);
            pending_.reset();
            wasLastWaitBrief_ = isBrief() && !context_->hardware().isSoftware();
        } else if (stop.stop_requested()) {
            return false;
        } else if (polls) {
            std::this_thread::yield();
        }
    }
    return true;
}

void runOnce(const std::shared_ptr<Context> &context, size_t queue,
             const std::function<void(Commands &commands)> &record)
{
    Commands commands(context);
    commands.begin();
    record(commands);
    commands.end();
    commands.submit(queue);
    commands.wait();
}

} // namespace onnxinfer::gpu
