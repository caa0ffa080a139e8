#include "engine/runtime/plan_cache.h"

#include "engine/base/error.h"
#include "engine/base/memory_quota.h"
#include "engine/runtime/thread_pool.h"

#include <cstring>

namespace onnxinfer {
namespace {

/// The stages that nobody holds may take this much, which suits a small model that runs on crops of
/// many sizes. A large one may keep a few for each user and place, as for the sizes of batches.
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

PlanCache::Held PlanCache::find(Place place, const Suits &suits, const User *user)
{
    const std::scoped_lock lock(mutex_);
    for (Entry &entry : entries_[place]) {
        if (suits(*entry.stage)) {
            entry.lastUse = ++uses_;
            entry.lastUser = user;
            return entry.stage;
        }
    }
    return nullptr;
}

std::vector<PlanCache::Held> PlanCache::makeRoom(Place place, bool givesUpAll)
{
    const std::scoped_lock lock(mutex_);
    std::vector<std::pair<Place, Entry *>> spare;
    std::map<std::pair<Place, const User *>, size_t> largest;
    size_t bytes = 0;
    for (auto &[at, entries] : entries_) {
        for (Entry &entry : entries) {
            if (!entry.isSpare())
                continue;
            spare.emplace_back(at, &entry);
            bytes += entry.bytes;
            size_t &most = largest[{at, entry.lastUser}];
            most = std::max(most, entry.bytes);
        }
    }
    std::ranges::sort(spare, {}, [](const auto &each) { return each.second->lastUse; });
    size_t limit = 0;
    for (const auto &[group, most] : largest)
        limit += kLargestKept * most;
    limit = std::max(limit, kSpareBytes);

    size_t atPlace = entries_[place].size();
    std::vector<Held> given;
    for (const auto &[at, entry] : spare) {
        if (givesUpAll || bytes > limit || (at == place && atPlace >= kMostAtOnePlace)) {
            bytes -= entry->bytes;
            atPlace -= at == place ? 1 : 0;
            given.push_back(std::move(entry->stage));
        }
    }
    for (auto &[at, entries] : entries_)
        std::erase_if(entries, [](const Entry &entry) { return !entry.stage; });
    return given;
}

void PlanCache::forget(const User *user)
{
    // One at a time, since a destructor must not allocate, and each is freed outside the lock.
    const auto takeOrphan = [&]() -> Held {
        const std::scoped_lock lock(mutex_);
        for (auto place = entries_.begin(); place != entries_.end();) {
            std::vector<Entry> &entries = place->second;
            for (auto entry = entries.begin(); entry != entries.end(); ++entry) {
                if (entry->lastUser == user)
                    entry->lastUser = nullptr;
                if (!entry->lastUser && entry->isSpare()) {
                    Held stage = std::move(entry->stage);
                    entries.erase(entry);
                    return stage;
                }
            }
            place = entries.empty() ? entries_.erase(place) : std::next(place);
        }
        return nullptr;
    };
    while (takeOrphan()) {
    }
}

PlanCache::User::~User()
{
    cache_->forget(this);
}

PlanCache::Held PlanCache::User::get(Place place, const Suits &suits,
                                     const std::function<Held()> &plan) const
{
    PlanCache &cache = *cache_;
    if (Held kept = cache.find(place, suits, this))
        return kept;
    const std::scoped_lock planning(cache.planning_);
    if (Held justPlanned = cache.find(place, suits, this))
        return justPlanned;

    const MemoryQuota &quota = *MemoryQuota::current();
    const auto planAndKeep = [&] {
        const size_t before = quota.used();
        Held stage = plan();
        const std::scoped_lock lock(cache.mutex_);
        cache.entries_[place].push_back(
            {stage, std::max(quota.used(), before) - before, ++cache.uses_, this});
        return stage;
    };
    cache.makeRoom(place, quota.isTight());
    const uint64_t refusals = quota.refusals();
    try {
        return planAndKeep();
    } catch (const Error &) {
        if (quota.refusals() == refusals || cache.makeRoom(place, true).empty())
            throw;
    }
    return planAndKeep();
}

} // namespace onnxinfer
