#include "engine/runtime/memory_plan.h"

#include "engine/base/tensor.h"

#include <map>
#include <set>
#include <tuple>

namespace onnxinfer {
namespace {

/// A best-fit allocator of offsets, which grows at its end.
class Arena {
public:
    size_t size() const { return size_; }

    size_t take(size_t size)
    {
        if (const auto fit = bySize_.lower_bound({size, 0}); fit != bySize_.end()) {
            const auto [length, offset] = *fit;
            removeGap(offset, length);
            addGap(offset + size, length - size);
            return offset;
        }
        const size_t offset = claimGapEndingAt(size_);
        size_ = offset + size;
        return offset;
    }

    void release(size_t offset, size_t size)
    {
        size_t end = offset + size;
        if (const auto next = gaps_.find(end); next != gaps_.end()) {
            end += next->second;
            removeGap(next->first, next->second);
        }
        offset = claimGapEndingAt(offset);
        addGap(offset, end - offset);
    }

private:
    /// Removes that gap and gives its start, or gives `end` if there is none.
    size_t claimGapEndingAt(size_t end)
    {
        const auto after = gaps_.lower_bound(end);
        if (after == gaps_.begin())
            return end;
        const auto [offset, length] = *std::prev(after);
        if (offset + length != end)
            return end;
        removeGap(offset, length);
        return offset;
    }

    void addGap(size_t offset, size_t length)
    {
        if (length > 0) {
            gaps_.emplace(offset, length);
            bySize_.emplace(length, offset);
        }
    }

    void removeGap(size_t offset, size_t length)
    {
        gaps_.erase(offset);
        bySize_.erase({length, offset});
    }

    std::map<size_t, size_t> gaps_;              // Offset -> length.
    std::set<std::pair<size_t, size_t>> bySize_; // Length, offset.
    size_t size_ = 0;
};

} // namespace

MemoryPlan planMemory(std::span<const MemoryBlock> blocks)
{
    // Step, whether the block ends there, block. At each step, taking sorts before releasing.
    std::vector<std::tuple<int, bool, size_t>> events;
    for (size_t block = 0; block < blocks.size(); ++block) {
        events.emplace_back(blocks[block].firstUse, false, block);
        events.emplace_back(blocks[block].lastUse, true, block);
    }
    std::ranges::sort(events);

    Arena arena;
    std::vector<size_t> offsets(blocks.size());
    for (const auto &[step, ends, block] : events) {
        const size_t lines = (blocks[block].size + kTensorAlignment - 1) / kTensorAlignment;
        const size_t size = std::max<size_t>(lines, 1) * kTensorAlignment;
        if (ends)
            arena.release(offsets[block], size);
        else
            offsets[block] = arena.take(size);
    }
    return {std::move(offsets), arena.size()};
}

} // namespace onnxinfer
