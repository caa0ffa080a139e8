#include "engine/runtime/thread_pool.h"

#include "engine/base/interruption.h"
#include "engine/runtime/cores.h"

#include <hwy/cache_control.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <climits>
#include <pthread.h>
#include <utility>

namespace onnxinfer {
namespace {

thread_local int teamLimit = INT_MAX;

} // namespace

namespace detail {

/// Where threads wait for each other's atomics: briefly by polling, and then asleep.
class Waiters {
public:
    template <typename Condition>
    void await(const Condition &condition)
    {
        if (poll(condition))
            return;
        std::unique_lock lock(mutex_);
        ++sleepers_;
        wake_.wait(lock, condition);
        --sleepers_;
    }

    /// After changing what a condition reads.
    void notify()
    {
        if (sleepers_ == 0)
            return;
        const std::scoped_lock lock(mutex_);
        wake_.notify_all();
    }

private:
    template <typename Condition>
    static bool poll(const Condition &condition)
    {
        // A few times what a wake-up takes, so that sleeping costs a run little.
        constexpr std::chrono::microseconds patience(200);
        constexpr int spinsPerYield = 64;
        const auto deadline = std::chrono::steady_clock::now() + patience;
        for (unsigned spins = 1; !condition(); ++spins) {
            if (spins % spinsPerYield != 0)
                hwy::Pause();
            else if (std::chrono::steady_clock::now() < deadline)
                std::this_thread::yield();
            else
                return false;
        }
        return true;
    }

    std::atomic<int> sleepers_ = 0;
    std::mutex mutex_;
    std::condition_variable wake_;
};

} // namespace detail

struct detail::TeamState {
    /// Each member starts on its own part of a loop, so from step to step it finds its part of the
    /// picture in its own cache.
    struct alignas(64) Share {
        std::atomic<int64_t> next;
        int64_t end;
        std::condition_variable *wake;
    };

    explicit TeamState(int members) : shares(members) {}

    void work(int slot)
    {
        for (int i = 0; i < size; ++i) {
            Share &share = shares[(slot + i) % size];
            for (int64_t index = 0; !stop->stop_requested() && (index = share.next++) < share.end;)
                call(task, index, slot);
        }
    }

    void help(int slot)
    {
        for (uint64_t finished = 0; !dismissed;) {
            uint64_t seen = 0;
            helpers.await([&] {
                seen = loop;
                return dismissed || (seen % 2 == 1 && seen != finished);
            });
            ++helping;
            if (seen % 2 == 1 && loop == seen)
                work(slot);
            if (--helping == 0)
                leader.notify();
            finished = seen;
        }
    }

    // The leader writes these only while no loop is open and nobody is helping.
    std::vector<Share> shares;
    int size = 1;
    /// The members from this slot on have not been woken, since no loop had tasks for them.
    int woken = 1;
    const void *task = nullptr;
    Team::Trampoline call = nullptr;
    const std::stop_token *stop = nullptr;

    std::atomic<uint64_t> loop = 0; ///< Counts up; odd while a loop is open.
    std::atomic<int> helping = 0;
    std::atomic<bool> dismissed = false;
    Waiters helpers;
    Waiters leader;
};

std::shared_ptr<ThreadPool> ThreadPool::shared()
{
    static std::mutex mutex;
    static std::weak_ptr<ThreadPool> current;
    const std::scoped_lock lock(mutex);
    auto pool = current.lock();
    if (!pool)
        current = pool = std::make_shared<ThreadPool>(usableCores());
    return pool;
}

ThreadPool::ThreadPool(int size) : workers_(std::max(size, 1) - 1)
{
    try {
        for (Worker &worker : workers_)
            worker.thread = std::thread([this, &worker] { serve(worker); });
    } catch (...) {
        joinAll();
        throw;
    }
}

ThreadPool::~ThreadPool()
{
    joinAll();
}

void ThreadPool::joinAll()
{
    {
        const std::scoped_lock lock(mutex_);
        closing_ = true;
    }
    for (Worker &worker : workers_) {
        worker.wake.notify_one();
        if (worker.thread.joinable())
            worker.thread.join();
    }
}

void ThreadPool::serve(Worker &worker)
{
    pthread_setname_np(pthread_self(), "onnxinfer-pool");
    std::unique_lock lock(mutex_);
    while (true) {
        worker.wake.wait(lock, [&] { return closing_ || worker.team; });
        if (closing_)
            return;
        const auto team = worker.team;
        const int slot = worker.slot;
        lock.unlock();
        team->help(slot);
        lock.lock();
    }
}

Team::Limit::Limit(int threads) : outer_(std::exchange(teamLimit, threads)) {}

Team::Limit::~Limit()
{
    teamLimit = outer_;
}

int Team::Limit::of(int threads)
{
    return std::min(threads, teamLimit);
}

Team::Team(ThreadPool &pool, int threads) : pool_(&pool)
{
    threads = Limit::of(threads);
    if (threads > 1)
        state_ = std::make_shared<detail::TeamState>(threads);
    const std::scoped_lock lock(pool_->mutex_);
    ++pool_->busy_;
    for (ThreadPool::Worker &worker : pool_->workers_) {
        if (size() >= threads || pool_->busy_ >= pool_->size())
            break;
        if (worker.team)
            continue;
        worker.team = state_;
        worker.slot = state_->size++;
        state_->shares[worker.slot].wake = &worker.wake;
        ++pool_->busy_;
    }
}

Team::~Team()
{
    if (!pool_)
        return;
    const std::scoped_lock lock(pool_->mutex_);
    pool_->busy_ -= size();
    if (!state_)
        return;
    for (ThreadPool::Worker &worker : pool_->workers_) {
        if (worker.team == state_)
            worker.team.reset();
    }
    state_->dismissed = true;
    state_->helpers.notify();
}

int Team::size() const
{
    return state_ ? state_->size : 1;
}

void Team::run(int64_t count, const void *task, Trampoline call)
{
    if (size() == 1 || count <= 1) {
        for (int64_t index = 0; index < count; ++index) {
            throwIfInterrupted();
            call(task, index, 0);
        }
        return;
    }

    detail::TeamState &state = *state_;
    state.task = task;
    state.call = call;
    state.stop = &Interruptible::token();
    for (int slot = 0; slot < state.size; ++slot) {
        state.shares[slot].next.store(count * slot / state.size, std::memory_order_relaxed);
        state.shares[slot].end = count * (slot + 1) / state.size;
    }
    ++state.loop;
    state.helpers.notify();
    for (; state.woken < std::min<int64_t>(state.size, count); ++state.woken)
        state.shares[state.woken].wake->notify_one();
    {
        // The leader must not leave while others work.
        const std::stop_token never;
        const Interruptible shielded(never);
        state.work(0);
    }
    ++state.loop;
    state.leader.await([&] { return state.helping == 0; });
    throwIfInterrupted();
}

} // namespace onnxinfer
