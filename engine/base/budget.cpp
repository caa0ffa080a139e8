#include "engine/base/budget.h"

#include "engine/base/error.h"

#include <unistd.h>
#include <utility>

namespace onnxinfer {
namespace {

thread_local Budget *budgetInForce = nullptr;

/// Linux would promise more, and kill the process once it was used.
size_t machineMemory()
{
    static const size_t bytes = size_t(sysconf(_SC_PHYS_PAGES)) * size_t(sysconf(_SC_PAGESIZE));
    return bytes;
}

} // namespace

Budget::InForce::InForce(Budget &budget) : outer_(std::exchange(budgetInForce, &budget)) {}

Budget::InForce::~InForce()
{
    budgetInForce = outer_;
}

Budget *Budget::current()
{
    return budgetInForce;
}

const Limits &Budget::limits()
{
    static constexpr Limits defaults;
    return budgetInForce ? budgetInForce->limits_ : defaults;
}

size_t Budget::capacity() const
{
    return std::min(mebibytes(limits_.memoryMb), machineMemory());
}

void Budget::charge(size_t bytes)
{
    const size_t total = used_ += bytes;
    if (total <= capacity())
        return;
    refund(bytes);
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
    if (Budget *current = Budget::current()) {
        current->charge(bytes);
        budget_ = current->shared_from_this();
    }
}

Charge::~Charge()
{
    if (budget_)
        budget_->refund(bytes_);
}

} // namespace onnxinfer
