// Talking to a worker, whose replies are not trusted.
#pragma once

#include "accelerators/npu/process.h"
#include "accelerators/npu/protocol.h"
#include "accelerators/npu/shared_memory.h"

#include <atomic>
#include <chrono>
#include <mutex>

namespace onnxinfer::npu {

using Timeout = std::chrono::milliseconds;

/// Safe to use from any thread; calls take turns. Each may throw Interrupted, DeviceFailure if the
/// runtime has refused, and DeviceCrash if the worker is gone, late or talks nonsense.
class Worker {
public:
    /// `subject` begins messages: "the provider qnn".
    Worker(std::string subject, const std::vector<std::string> &environment);

    bool isAlive() const { return alive_; }
    /// For a session or for memory.
    uint64_t newId() { return ++lastId_; }

    Json call(Json request, Timeout timeout);
    /// The worker maps each memory once, and unmaps it after it is gone here.
    uint64_t share(const std::shared_ptr<const SharedMemory> &memory, bool writable);
    /// With the next call.
    void release(uint64_t id);
    /// Ends a worker whose runtime can no longer be relied on, and throws DeviceCrash.
    [[noreturn]] void condemn(const std::string &what);

private:
    std::unique_lock<std::timed_mutex> takeTurn();
    Json exchange(Json request, Timeout timeout, int descriptor = -1);
    Json awaitReply();
    [[noreturn]] void die(const std::string &what);

    std::string subject_;
    std::atomic<bool> alive_ = true;
    std::atomic<uint64_t> lastId_ = 0;

    std::timed_mutex turn_; // Guards the next five.
    Process process_;
    std::string epitaph_;
    /// Of the reply that is owed, also to a call that was interrupted.
    std::optional<std::chrono::steady_clock::time_point> deadline_;
    Timeout timeout_{};
    std::map<std::weak_ptr<const SharedMemory>, uint64_t, std::owner_less<>> shared_;

    std::mutex releasedMutex_; // Guards released_. Taken last.
    std::vector<uint64_t> released_;
};

/// A string from a reply, fit to be shown: one line of limited length. Empty if there is none.
std::string printable(const Json &text);

} // namespace onnxinfer::npu
