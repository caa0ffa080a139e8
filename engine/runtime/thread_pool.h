// The process's one pool of compute threads.
#pragma once

#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

namespace onnxinfer {

namespace detail {
struct TeamState;
}

/// Its threads sleep unless a Team has borrowed them.
class ThreadPool {
public:
    /// One thread for each of the usableCores(). It lives while anyone holds it.
    static std::shared_ptr<ThreadPool> shared();

    /// `size` counts the thread that brings the work.
    explicit ThreadPool(int size);
    ~ThreadPool();

    int size() const { return static_cast<int>(workers_.size()) + 1; }
    /// How many threads a user's setting comes to; 0 means all.
    int resolve(int threads) const { return threads > 0 ? std::min(threads, size()) : size(); }

private:
    friend class Team;

    struct Worker {
        std::shared_ptr<detail::TeamState> team; // Null while idle.
        int slot = 0;
        std::condition_variable wake;
        std::thread thread;
    };

    void serve(Worker &worker);
    void joinAll();

    std::mutex mutex_; // Guards closing_, busy_ and each worker's team and slot.
    bool closing_ = false;
    int busy_ = 0; // The members of all teams, leaders included.
    std::vector<Worker> workers_;
};

/// The calling thread, and a worker for each core that was idle, for the length of one run of a
/// model.
///
/// A worker sleeps until a loop has a task for it, so a run on another device wakes few or none.
/// Between two loops the workers poll, because a model's steps are shorter than a wake-up. They
/// yield to other threads as they do and soon go to sleep, and nobody waits for a worker that has
/// not taken a task.
class Team {
public:
    /// While it lives, the teams that its thread leads have at most this many members.
    class Limit {
    public:
        explicit Limit(int threads);
        ~Limit();
        Limit(const Limit &) = delete;
        Limit &operator=(const Limit &) = delete;

        /// What the one in force leaves of `threads`.
        static int of(int threads);

    private:
        int outer_;
    };

    Team(ThreadPool &pool, int threads);
    /// The calling thread alone, within a task of another team.
    Team() = default;
    ~Team();
    Team(const Team &) = delete;
    Team &operator=(const Team &) = delete;

    int size() const;

    /// Calls task(index, slot) for each index below `count`. `slot` is below the constructor's
    /// `threads`, and no two calls at one time have the same. The task must not throw.
    template <typename Task>
    void forEach(int64_t count, const Task &task)
    {
        run(count, &task, [](const void *context, int64_t index, int slot) {
            (*static_cast<const Task *>(context))(index, slot);
        });
    }

    using Trampoline = void (*)(const void *task, int64_t index, int slot);

private:
    void run(int64_t count, const void *task, Trampoline call);

    ThreadPool *pool_ = nullptr;
    std::shared_ptr<detail::TeamState> state_; // Null when working alone.
};

} // namespace onnxinfer
