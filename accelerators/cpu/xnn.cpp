#include "accelerators/cpu/xnn.h"

#include "engine/base/error.h"
#include "engine/base/tensor.h"

namespace onnxinfer::cpu {
namespace {

static_assert(XNN_EXTRA_BYTES <= kTensorSlack);

constexpr size_t kNotFound = SIZE_MAX;

/// Operators keep the address of their cache, so it has no state but the thread's, while one is
/// made.
thread_local WeightsCache *inUse = nullptr;

} // namespace

void initialiseXnnpack()
{
    check(xnn_initialize(nullptr), "run on this processor");
}

void check(xnn_status status, const char *action)
{
    require(status != xnn_status_out_of_memory, "XNNPACK cannot {}: out of memory", action);
    require(status == xnn_status_success, "XNNPACK cannot {} (status {})", action, int{status});
}

xnn_status WeightsCache::use(const std::function<xnn_status(xnn_weights_cache_t)> &create)
{
    // An entry's "offset" is its address, so running operators need no lock to find their weights.
    static xnn_weights_cache_provider provider{
        .look_up = lookUp,
        .reserve_space = reserve,
        .look_up_or_insert = insert,
        .is_finalized = [](void * /*context*/) { return true; },
        .offset_to_addr = [](void * /*context*/,
                             size_t offset) { return reinterpret_cast<void *>(offset); },
        .delete_cache = [](void * /*context*/) { return xnn_status_success; },
    };
    inUse = this;
    const xnn_status status = create(&provider);
    inUse = nullptr;
    return status;
}

Packing WeightsCache::keyWith(uint32_t seed) const
{
    Packing key = key_;
    key.numbers.push_back(seed);
    return key;
}

size_t WeightsCache::lookUp(void * /*context*/, const xnn_weights_cache_look_up_key *key) noexcept
try {
    const Tensor *packed = inUse->packed_.find(inUse->keyWith(key->seed));
    return packed ? reinterpret_cast<size_t>(packed->bytes()) : kNotFound;
} catch (const std::exception &) {
    return kNotFound;
}

void *WeightsCache::reserve(void * /*context*/, size_t size) noexcept
try {
    inUse->reserved_ = Tensor::sharing({DataType::UInt8, {int64_t(size)}}, allocateBytes(size));
    return inUse->reserved_.bytes();
} catch (const std::exception &) {
    return nullptr;
}

size_t WeightsCache::insert(void * /*context*/, const xnn_weights_cache_look_up_key *key,
                            void * /*packed*/, size_t /*size*/) noexcept
try {
    return reinterpret_cast<size_t>(
        inUse->packed_.get(inUse->keyWith(key->seed), [] { return inUse->reserved_; }).bytes());
} catch (const std::exception &) {
    return kNotFound;
}

} // namespace onnxinfer::cpu
