// How much a model may ask for before it is refused.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>

namespace onnxinfer {

struct Limits {
    int modelMb = 8192;
    int tensorMb = 2048;
    int memoryMb = 8192;
    int nodes = 2'000'000;
    int subgraphDepth = 64;
    int loopTrips = 1'000'000;
};

/// Each level takes some of the thread's stack.
constexpr int kDeepestNesting = 200;

/// One model's limits, and the tensor memory that it holds.
///
/// Lowerings, passes and kernels all allocate tensors. Rather than hand the quota to each, the
/// model's entry points put it in force for their thread, and allocateBytes() charges it.
class MemoryQuota : public std::enable_shared_from_this<MemoryQuota> {
public:
    class InForce {
    public:
        explicit InForce(MemoryQuota &quota);
        ~InForce();
        InForce(const InForce &) = delete;
        InForce &operator=(const InForce &) = delete;

    private:
        MemoryQuota *outer_;
    };

    /// While it lives, its thread asks for memory that it can do without. That is refused sooner,
    /// so that a quarter of the quota stays for what others need.
    class Optional {
    public:
        Optional();
        ~Optional();
        Optional(const Optional &) = delete;
        Optional &operator=(const Optional &) = delete;

        bool wasRefused() const { return wasRefused_; }

    private:
        friend class MemoryQuota;

        Optional *outer_;
        bool wasRefused_ = false;
    };

    /// Holds such memory. While it lives, a thread whose need does not fit first calls `giveBack`,
    /// which must charge nothing. The quota must outlive it.
    class Borrower {
    public:
        Borrower(MemoryQuota &quota, std::function<void()> giveBack);
        ~Borrower();
        Borrower(const Borrower &) = delete;
        Borrower &operator=(const Borrower &) = delete;

        /// How many others the quota had when it came.
        size_t rank() const { return rank_; }

    private:
        MemoryQuota &quota_;
        std::list<std::function<void()>>::iterator place_;
        size_t rank_;
    };

    explicit MemoryQuota(const Limits &limits) : limits_(limits) {}

    /// Null outside any model's work.
    static MemoryQuota *current();
    /// Those of current(), or else the defaults.
    static const Limits &limits();

    /// Throws, having charged nothing, past the limit or the machine's memory.
    void charge(size_t bytes);
    void refund(size_t bytes) { used_ -= bytes; }
    size_t used() const { return used_; }
    /// How often charge() has thrown.
    uint64_t refusals() const { return refusals_; }
    /// Whether caches should give memory back.
    bool isTight() const { return used_ > capacity() / 2; }

private:
    size_t capacity() const;
    /// Returns whether what is charged then fits.
    bool reclaim();

    Limits limits_;
    std::atomic<size_t> used_ = 0;
    std::atomic<uint64_t> refusals_ = 0;
    std::mutex borrowersMutex_;
    std::list<std::function<void()>> borrowers_;
};

/// Bytes that count, while it lives, against the quota that was in force when it was made.
class Charge {
public:
    explicit Charge(size_t bytes);
    ~Charge();
    Charge(const Charge &) = delete;
    Charge &operator=(const Charge &) = delete;

private:
    size_t bytes_;
    std::shared_ptr<MemoryQuota> quota_;
};

constexpr size_t mebibytes(int count)
{
    return static_cast<size_t>(count) << 20;
}

/// Rounds up, so that what is past a limit never reads as equal to it.
constexpr size_t inMebibytes(size_t bytes)
{
    return (bytes + mebibytes(1) - 1) >> 20;
}

} // namespace onnxinfer
