#include "engine/base/memory_quota.h"

#include "engine/base/error.h"

#include <unistd.h>
#include <utility>

namespace onnxinfer {
namespace {

thread_local MemoryQuota *quotaInForce = nullptr;
thread_local MemoryQuota::Optional *optionalInForce = nullptr;

/// Linux would promise more, and kill the process once it was used.
size_t machineMemory()
{
    static const size_t bytes = size_t(sysconf(_SC_PHYS_PAGES)) * size_t(sysconf(_SC_PAGESIZE));
    return bytes;
}

} // namespace

MemoryQuota::InForce::InForce(MemoryQuota &quota) : outer_(std::exchange(quotaInForce, &quota)) {}

MemoryQuota::InForce::~InForce()
{
    quotaInForce = outer_;
}

MemoryQuota::Optional::Optional() : outer_(std::exchange(optionalInForce, this)) {}

MemoryQuota::Optional::~Optional()
{
    optionalInForce = outer_;
}

MemoryQuota::Borrower::Borrower(MemoryQuota &quota, std::function<void()> giveBack) : quota_(quota)
{
    const std::scoped_lock lock(quota.borrowersMutex_);
    rank_ = quota.borrowers_.size();
    place_ = quota.borrowers_.insert(quota.borrowers_.begin(), std::move(giveBack));
}

MemoryQuota::Borrower::~Borrower()
{
    const std::scoped_lock lock(quota_.borrowersMutex_);
    quota_.borrowers_.erase(place_);
}

MemoryQuota *MemoryQuota::current()
{
    return quotaInForce;
}

const Limits &MemoryQuota::limits()
{
    static constexpr Limits defaults;
    return quotaInForce ? quotaInForce->limits_ : defaults;
}

size_t MemoryQuota::capacity() const
{
    return std::min(mebibytes(limits_.memoryMb), machineMemory());
}

bool MemoryQuota::reclaim()
{
    const std::scoped_lock lock(borrowersMutex_);
    for (const std::function<void()> &giveBack : borrowers_) {
        if (used_ > capacity())
            giveBack();
    }
    return used_ <= capacity();
}

void MemoryQuota::charge(size_t bytes)
{
    const size_t total = used_ += bytes;
    if (optionalInForce ? total <= capacity() / 4 * 3 : total <= capacity() || reclaim())
        return;
    refund(bytes);
    ++refusals_;
    if (optionalInForce)
        optionalInForce->wasRefused_ = true;
    require(
        total <= machineMemory() || total > mebibytes(limits_.memoryMb),
        "its tensors need at least {} MiB of memory, and this machine has {} MiB; use a smaller "
        "input or model",
        inMebibytes(total), machineMemory() >> 20);
    fail(
        "its tensors need at least {} MiB of memory, and the limit is {} MiB; use a smaller input, "
        "or raise max-memory-mb",
        inMebibytes(total), limits_.memoryMb);
}

Charge::Charge(size_t bytes) : bytes_(bytes)
{
    if (MemoryQuota *current = MemoryQuota::current()) {
        current->charge(bytes);
        quota_ = current->shared_from_this();
    }
}

Charge::~Charge()
{
    if (quota_)
        quota_->refund(bytes_);
}

} // namespace onnxinfer
