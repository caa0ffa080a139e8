#include "gst/elements/onnxinfer/backlog.h"

#include <algorithm>
#include <cassert>
#include <ranges>

namespace onnxinfer::gst {
namespace {

constexpr std::chrono::milliseconds kAssumedPeriod(33);
/// However long the budget and however fast the source.
constexpr int64_t kMostFramesHeld = 1024;

/// A run that is late loses all of its results, so it is not planned to the last moment.
Clock::duration safePartOf(Clock::duration time)
{
    return time / 4 * 3;
}

} // namespace

void Backlog::pace(Pacing pacing)
{
    assert(isIdle());
    pacing_ = std::move(pacing);
    times_ = {};
}

size_t Backlog::capacity() const
{
    const Clock::duration period = pacing_.period.count() > 0 ? pacing_.period : kAssumedPeriod;
    return framesAtWork() + std::min(std::max(pacing_.budget, latency_) / period, kMostFramesHeld);
}

bool Backlog::isTooSlow() const
{
    return hasBudget() && times_.shortest(pacing_.lanes.threads()) > pacing_.budget;
}

void Backlog::expect()
{
    const auto unfinished = std::ranges::count_if(entries_, &Entry::isUnfinished);
    int batches = int(unfinished) / pacing_.batchSize;
    // Frames do not pile up under a budget, and side by side each must still be in time.
    if (hasBudget()) {
        const int threads = pacing_.lanes.threads();
        const bool mayShare = threadsNeeded(threads) <= threads / lanes();
        batches = batches > 1 && mayShare ? lanes() : 0;
    }
    pacing_.lanes.arrive(batches);
}

bool Backlog::isFullOfWork() const
{
    // More would only wait, and raise the latency that makes room for more.
    return !hasBudget() && std::ranges::count_if(entries_, &Entry::isUnfinished) >= framesAtWork();
}

bool Backlog::isHeldUpByWork(Clock::time_point now) const
{
    return !hasRoom(now) && (entries_.front()->isUnfinished() || isFullOfWork());
}

bool Backlog::hasRoom(Clock::time_point now) const
{
    if (isFullOfWork())
        return false;
    // A camera may be faster than its caps say, and must not wait for the model even so.
    return entries_.size() < capacity() ||
           (pacing_.isLive && hasBudget() && now - entries_.front()->arrival < pacing_.budget &&
            std::ssize(entries_) < kMostFramesHeld);
}

void Backlog::giveWayTo(const Entry &newest)
{
    const bool keepsUp = times_.longest(pacing_.lanes.threads()) * crops_ < pacing_.period;
    int kept = newest.items;
    for (const auto &entry : entries_ | std::views::reverse) {
        if (entry->state != State::Waiting || entry->rest)
            continue;
        // Networks deliver frames in bursts, which are no reason for a quick model to skip any.
        const bool isInBurst = keepsUp && newest.arrival - entry->arrival < pacing_.period / 2;
        if (kept >= pacing_.batchSize && !isInBurst)
            entry->state = State::Late;
        kept += entry->items;
    }
}

int Backlog::itemsToRun(const Entry &entry, Clock::time_point now, int threads) const
{
    const Clock::duration each = times_.longest(threads);
    const Clock::duration left = entry.deadline - now;
    // One that has merely waited too long gives way to the next frame, which will be whole.
    if (each * entry.items <= std::max(left, safePartOf(pacing_.budget)))
        return entry.items;
    return int(std::clamp<int64_t>(safePartOf(left) / each, 1, entry.items));
}

bool Backlog::isWorthTrying(const Entry &entry, Clock::time_point now, int threads) const
{
    return times_.isWorthTrying(now, entry.deadline, threads, itemsToRun(entry, now, threads));
}

Backlog::Share Backlog::shareOf(const Entry &entry, Clock::time_point now, int threads)
{
    const int count = itemsToRun(entry, now, threads);
    if (count == entry.items)
        return {0, count, entry.isTiled};
    // Only the whole frame shows large objects, so it runs each time that a tile can run too.
    ranWhole_ = entry.isTiled && (count > 1 || !ranWhole_);
    const int first = nextCrop_ % (entry.items - int{entry.isTiled});
    nextCrop_ = first + count - int{ranWhole_};
    return {first, count, ranWhole_};
}

bool Backlog::isReady(size_t place) const
{
    size_t parts = 0;
    while (parts < place && entries_[place - 1 - parts]->isPart)
        ++parts;
    return entries_[place]->state == State::Waiting && std::cmp_less_equal(parts, lanes());
}

void Backlog::beginAt(size_t place, Run &run)
{
    std::shared_ptr<Entry> entry = entries_[place];
    const std::optional<Share> rest = entry->rest;
    Share share = rest ? *rest : shareOf(*entry, run.began, run.threads);
    if (!rest)
        entry->lateItems = entry->items - share.count;
    if (const int count = entry->itemsPerPart; share.count > count) {
        entry->rest = {share.first + count - int{share.withWhole}, share.count - count};
        share.count = count;
        entry = std::make_shared<Entry>(Entry{.buffer = ref(entry->buffer.get()),
                                              .items = count,
                                              .arrival = entry->arrival,
                                              .deadline = entry->deadline,
                                              .isPart = true});
        entries_.insert(entries_.begin() + ptrdiff_t(place), entry);
    }
    entry->state = State::Running;
    run.shares.push_back(share);
    // With a deadline, it may have to leave as it came.
    run.buffers.push_back(entry->deadline == kNoDeadline ? std::move(entry->buffer)
                                                         : ref(entry->buffer.get()));
    run.entries.push_back(std::move(entry));
}

void Backlog::add(Entry entry)
{
    if (entry.items > 0) {
        crops_ = entry.items;
        entry.state = isWorthTrying(entry, entry.arrival, pacing_.lanes.threads()) ? State::Waiting
                                                                                   : State::Late;
    }
    if (entry.state == State::Waiting && hasBudget())
        giveWayTo(entry);
    entries_.push_back(std::make_shared<Entry>(std::move(entry)));
}

Turns::Request Backlog::requestFor(int lane, bool isAwaited) const
{
    const int threads = pacing_.lanes.threadsFor(lane);
    if (threads == 0)
        return {};
    Turns::Request request{.fewestThreads = hasBudget() ? threadsNeeded(threads) : 1,
                           .mostThreads = threads,
                           .batchSize = pacing_.batchSize};
    for (size_t place = 0; place < entries_.size() && request.items < request.batchSize; ++place) {
        if (!isReady(place))
            continue;
        const auto &entry = entries_[place];
        const std::optional<Share> rest = entry->rest;
        const int items = std::min(rest ? rest->count : itemsToRun(*entry, entry->arrival, threads),
                                   entry->itemsPerPart);
        if (request.items == 0 && !isAwaited && !entry->rest) {
            // Half of the time that it has to spare may go on waiting for company.
            const Clock::duration spare =
                entry->deadline - entry->arrival - times_.longest(threads) * items;
            request.due = entry->arrival + std::min(pacing_.batchTimeout, spare / 2);
        }
        request.items += items;
    }
    return request;
}

Backlog::Run Backlog::begin(int lane, int threads, Clock::time_point now)
{
    Run run{
        .lane = lane, .threads = std::min(threads, pacing_.lanes.threadsFor(lane)), .began = now};
    int items = 0;
    for (size_t place = 0; place < entries_.size() && items < pacing_.batchSize; ++place) {
        if (!isReady(place) || run.threads == 0)
            continue;
        Entry &entry = *entries_[place];
        if (entry.rest ? now >= entry.deadline : !isWorthTrying(entry, now, run.threads)) {
            entry.state = State::Late;
            continue;
        }
        beginAt(place, run);
        items += run.shares.back().count;
    }
    if (!run.entries.empty())
        pacing_.lanes.begin(lane);
    return run;
}

void Backlog::finish(Run &run, bool memoryToSpare, Clock::time_point now)
{
    const bool hasRun = run.buffers.size() == run.entries.size();
    run.buffers.resize(run.entries.size());
    pacing_.lanes.finish(run.lane, memoryToSpare && hasRun);
    if (run.independentRuns > 0)
        pacing_.lanes.allowSideBySide(run.independentRuns);
    int mostCrops = 1;
    for (size_t i = 0; i < run.entries.size(); ++i) {
        mostCrops = std::max(mostCrops, run.shares[i].count);
        if (Entry &entry = *run.entries[i]; entry.state == State::Running) {
            entry.buffer = std::move(run.buffers[i]);
            entry.state = State::Inferred;
            entry.latency = now - entry.arrival;
            entry.computed = run.computed / double(run.entries.size());
        }
    }
    if (hasRun)
        times_.record(run.began, now, run.threads, mostCrops);
}

} // namespace onnxinfer::gst
