#include "engine/runtime/plan_cache.h"

#include "engine/base/memory_quota.h"
#include "engine/runtime/thread_pool.h"

#include <cstring>

namespace onnxinfer {
namespace {

/// The stages that nobody holds may take this much, which suits a small model that runs on crops of
/// many sizes. A large one may keep a few, for the sizes of its batches.
constexpr size_t kSpareBytes = mebibytes(256);
constexpr size_t kLargestKept = 3;
/// They are searched one by one. Enough for the counts of objects that a scene goes through.
constexpr size_t kMostAtOnePlace = 64;

bool areIdentical(const Tensor &left, const Tensor &right)
{
    return left.type() == right.type() &&
           (left.bytes() == right.bytes() ||
            std::memcmp(left.bytes(), right.bytes(), left.byteSize()) == 0);
}

} // namespace

PlannedStage::Loan::Loan(const PlannedStage &stage, const Backend &backend)
    : stage_(stage), threads_(backend.pool->resolve(backend.threads)),
      mostIdle_(std::max(backend.pool->size(), 2))
{
    {
        const std::scoped_lock lock(stage.mutex_);
        auto &idle = stage.idle_[threads_];
        // So that giving it back cannot fail.
        idle.reserve(mostIdle_);
        if (!idle.empty()) {
            session_ = std::move(idle.back());
            idle.pop_back();
            return;
        }
    }
    session_ = backend.sessionOn(stage.plan);
}

PlannedStage::Loan::~Loan()
{
    const std::scoped_lock lock(stage_.mutex_);
    if (auto &idle = stage_.idle_.find(threads_)->second; idle.size() < mostIdle_)
        idle.push_back(std::move(session_));
}

PlannedStage::PlannedStage(importer::Stage lowered, const Backend &backend, Extent extent)
    : stage(std::move(lowered)), plan(backend.plan(std::move(stage.graph), extent))
{
    // Now, so that it counts among the stage's bytes, and a stage that does not fit is not kept.
    const Loan first(*this, backend);
}

bool PlannedStage::suits(const importer::Scope &scope) const
{
    const Graph &graph = plan->graph();
    for (size_t i = 0; i < stage.inputs.size(); ++i) {
        const auto value = scope.find(*stage.inputs[i]);
        if (!value || value->tensor.type() != graph[graph.inputs[i]].type)
            return false;
    }
    return std::ranges::all_of(stage.assumed, [&](const importer::Stage::Constant &constant) {
        const auto value = scope.find(*constant.name);
        return value && areIdentical(value->tensor, constant.value);
    });
}

PlanCache::Held PlanCache::find(Place place, const std::function<bool(const PlannedStage &)> &suits)
{
    const std::scoped_lock lock(mutex_);
    for (Entry &entry : entries_[place]) {
        if (suits(*entry.stage)) {
            entry.lastUse = ++uses_;
            return entry.stage;
        }
    }
    return nullptr;
}

std::vector<PlanCache::Held> PlanCache::makeRoom(Place place)
{
    const std::scoped_lock lock(mutex_);
    std::vector<std::pair<Place, Entry *>> spare;
    size_t bytes = 0;
    size_t largest = 0;
    for (auto &[at, entries] : entries_) {
        for (Entry &entry : entries) {
            if (entry.stage.use_count() > 1)
                continue;
            spare.emplace_back(at, &entry);
            bytes += entry.bytes;
            largest = std::max(largest, entry.bytes);
        }
    }
    std::ranges::sort(spare, {}, [](const auto &each) { return each.second->lastUse; });

    const bool isTight = MemoryQuota::current()->isTight();
    const size_t limit = std::max(kSpareBytes, kLargestKept * largest);
    size_t atPlace = entries_[place].size();
    std::vector<Held> given;
    for (const auto &[at, entry] : spare) {
        if (isTight || bytes > limit || (at == place && atPlace >= kMostAtOnePlace)) {
            bytes -= entry->bytes;
            atPlace -= at == place ? 1 : 0;
            given.push_back(std::move(entry->stage));
        }
    }
    for (auto &[at, entries] : entries_)
        std::erase_if(entries, [](const Entry &entry) { return !entry.stage; });
    return given;
}

PlanCache::Held PlanCache::get(Place place, const std::function<bool(const PlannedStage &)> &suits,
                               const std::function<Held()> &plan)
{
    if (Held kept = find(place, suits))
        return kept;
    const std::scoped_lock planning(planning_);
    if (Held justPlanned = find(place, suits))
        return justPlanned;
    makeRoom(place);

    const MemoryQuota &quota = *MemoryQuota::current();
    const size_t before = quota.used();
    Held stage = plan();
    const std::scoped_lock lock(mutex_);
    entries_[place].push_back({stage, std::max(quota.used(), before) - before, ++uses_});
    return stage;
}

} // namespace onnxinfer
