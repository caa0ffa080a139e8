#include "accelerators/cpu/xnn.h"

#include "engine/base/error.h"
#include "engine/base/tensor.h"

namespace onnxinfer::cpu {
namespace {

static_assert(XNN_EXTRA_BYTES <= kTensorSlack);

constexpr size_t kNotFound = SIZE_MAX;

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

// An entry's "offset" is its address, so running operators need no lock to find their weights.
WeightsCache::WeightsCache()
    : provider_{
          .context = this,
          .look_up = lookUp,
          .reserve_space = reserve,
          .look_up_or_insert = insert,
          .is_finalized = [](void * /*context*/) { return true; },
          .offset_to_addr = [](void * /*context*/,
                               size_t offset) { return reinterpret_cast<void *>(offset); },
          .delete_cache = [](void * /*context*/) { return xnn_status_success; },
      }
{
}

size_t WeightsCache::lookUp(void *context, const xnn_weights_cache_look_up_key *key) noexcept
{
    const auto &packed = static_cast<WeightsCache *>(context)->packed_;
    const auto entry = packed.find({key->seed, key->kernel, key->bias});
    return entry == packed.end() ? kNotFound : reinterpret_cast<size_t>(entry->second.get());
}

void *WeightsCache::reserve(void *context, size_t size) noexcept
{
    try {
        return (static_cast<WeightsCache *>(context)->reserved_ = allocateBytes(size)).get();
    } catch (const std::exception &) {
        return nullptr;
    }
}

size_t WeightsCache::insert(void *context, const xnn_weights_cache_look_up_key *key,
                            void * /*packed*/, size_t /*size*/) noexcept
{
    auto &cache = *static_cast<WeightsCache *>(context);
    cache.packed_.try_emplace({key->seed, key->kernel, key->bias}, std::move(cache.reserved_));
    return lookUp(context, key);
}

} // namespace onnxinfer::cpu
