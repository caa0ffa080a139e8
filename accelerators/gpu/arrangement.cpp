#include "accelerators/gpu/arrangement.h"

#include "engine/base/memory_quota.h"
#include "engine/runtime/memory_plan.h"

#include <climits>
#include <numeric>

namespace onnxinfer::gpu {
namespace {

/// No device asks more of a binding's offset.
constexpr int64_t kBlockAlignment = 256;
/// Branches that run side by side hold their values at once. That may double the arena, and add one
/// part in this many of max-memory-mb. Larger tensors keep a GPU busy by themselves.
constexpr size_t kPartsOfLimit = 256;

/// For each step, the earliest wave that follows all those of the steps which it must wait for.
std::vector<int> earliestWaves(const Schedule &schedule)
{
    std::vector<int> afterWrites(schedule.blocks().size());
    std::vector<int> afterUses(schedule.blocks().size());
    std::vector<int> waves;
    for (const Step &step : schedule.steps()) {
        const std::vector<int> blocks = step.blocks();
        int wave = afterUses[blocks[0]];
        for (const int block : blocks)
            wave = std::max(wave, afterWrites[block]);
        for (const int block : blocks)
            afterUses[block] = std::max(afterUses[block], wave + 1);
        afterWrites[blocks[0]] = wave + 1;
        waves.push_back(wave);
    }
    return waves;
}

/// For each block, in waves. One that nothing uses has no size.
std::vector<MemoryBlock> lifetimesIn(const Lowered &lowered, std::span<const int> waves)
{
    const Schedule &schedule = lowered.schedule;
    std::vector<MemoryBlock> lifetimes(schedule.blocks().size(), {0, INT_MAX, 0});
    const auto use = [&](int block, int wave) {
        MemoryBlock &lifetime = lifetimes[block];
        const auto size = int64_t(schedule.blocks()[block].byteSize());
        lifetime = {size_t(divideUp(size, kBlockAlignment) * kBlockAlignment),
                    std::min(lifetime.firstUse, wave), std::max(lifetime.lastUse, wave)};
    };
    for (const View &input : lowered.inputs)
        use(input.block, 0);
    for (size_t step = 0; step < waves.size(); ++step) {
        for (const int block : schedule.steps()[step].blocks())
            use(block, waves[step]);
    }
    for (const View &output : lowered.outputs)
        use(output.block, int(waves.size()));
    return lifetimes;
}

Arrangement arrangeIn(const Lowered &lowered, std::span<const int> waves)
{
    const std::vector<Block> &blocks = lowered.schedule.blocks();
    Arrangement result{std::vector<size_t>(waves.size()), std::vector<size_t>(blocks.size())};
    std::iota(result.order.begin(), result.order.end(), 0);
    std::ranges::sort(result.order, {}, [&](size_t step) { return std::pair(waves[step], step); });

    const std::vector<MemoryBlock> lifetimes = lifetimesIn(lowered, waves);
    std::vector<size_t> passing;
    std::vector<MemoryBlock> passingLifetimes;
    for (size_t block = 0; block < blocks.size(); ++block) {
        if (lifetimes[block].size == 0)
            continue;
        if (blocks[block].contents) {
            auto &constants = blocks[block].weights ? result.weights : result.otherConstants;
            constants.blocks.push_back(block);
            result.offsets[block] = constants.size;
            constants.size += lifetimes[block].size;
        } else {
            passing.push_back(block);
            passingLifetimes.push_back(lifetimes[block]);
        }
    }

    const MemoryPlan plan = planMemory(passingLifetimes);
    result.arenaSize = plan.size;
    for (size_t i = 0; i < passing.size(); ++i)
        result.offsets[passing[i]] = plan.offsets[i];
    return result;
}

} // namespace

Arrangement arrange(const Lowered &lowered)
{
    std::vector<int> oneByOne(lowered.schedule.steps().size());
    std::iota(oneByOne.begin(), oneByOne.end(), 0);
    const Arrangement inTurn = arrangeIn(lowered, oneByOne);
    const Arrangement inWaves = arrangeIn(lowered, earliestWaves(lowered.schedule));
    const size_t growth =
        std::min(inTurn.arenaSize, mebibytes(MemoryQuota::limits().memoryMb) / kPartsOfLimit);
    return inWaves.arenaSize <= inTurn.arenaSize + growth ? inWaves : inTurn;
}

} // namespace onnxinfer::gpu
