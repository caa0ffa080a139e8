#include "accelerators/gpu/vulkan/stopwatch.h"

namespace onnxinfer::gpu {
namespace {

uint32_t clockBits(const Context &context)
{
    return context.hardware().queueFamilies[context.queues().family].timestampValidBits;
}

} // namespace

bool Stopwatch::worksOn(const Context &context)
{
    return clockBits(context) > 0;
}

Stopwatch::Stopwatch(Context &context, size_t laps)
    : context_(context), laps_(uint32_t(laps)),
      times_(context, context.api().vkCreateQueryPool, context.api().vkDestroyQueryPool,
             VkQueryPoolCreateInfo{.sType = VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO,
                                   .queryType = VK_QUERY_TYPE_TIMESTAMP,
                                   .queryCount = laps_ + 1})
{
}

void Stopwatch::record(Commands &commands, std::span<const size_t> order,
                       const std::function<void(size_t lap)> &recordLap)
{
    order_.assign(order.begin(), order.end());
    context_.api().vkCmdResetQueryPool(commands.handle(), times_.get(), 0, laps_ + 1);
    for (uint32_t lap = 0; lap <= laps_; ++lap) {
        commands.barrier();
        context_.api().vkCmdWriteTimestamp(commands.handle(), VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT,
                                           times_.get(), lap);
        if (lap < laps_)
            recordLap(order[lap]);
    }
}

std::vector<double> Stopwatch::milliseconds() const
{
    std::vector<uint64_t> ticks(laps_ + 1);
    context_.check(context_.api().vkGetQueryPoolResults(
                       context_.device(), times_.get(), 0, laps_ + 1, std::span(ticks).size_bytes(),
                       ticks.data(), sizeof(uint64_t),
                       VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
                   "read the GPU's times");
    // A clock of few bits wraps round within minutes.
    const uint64_t mask = UINT64_MAX >> (64 - clockBits(context_));
    std::vector<double> laps(laps_);
    for (size_t i = 0; i < laps.size(); ++i)
        laps[order_[i]] =
            double((ticks[i + 1] - ticks[i]) & mask) * context_.limits().timestampPeriod / 1e6;
    return laps;
}

} // namespace onnxinfer::gpu
