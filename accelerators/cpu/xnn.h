// XNNPACK's handles and errors, in C++.
//
// XNNPACK never gets a thread pool. We cut work into tiles and run an operator for each on our own
// threads: its pool serves one caller at a time, spins between frames, and could not apply an
// activation while a tile is still in the cache.
#pragma once

#include <xnnpack.h>

#include <map>
#include <memory>
#include <mutex>
#include <tuple>

namespace onnxinfer::cpu {

void initialiseXnnpack();

/// Throws unless `status` is success. `action` completes "XNNPACK cannot ...".
void check(xnn_status status, const char *action);

struct OperatorDeleter {
    void operator()(xnn_operator_t op) const { xnn_delete_operator(op); }
};
using XnnOperator = std::unique_ptr<xnn_operator, OperatorDeleter>;

/// Packs each set of weights once, for all tiles and all sessions. XNNPACK's own cache would pack
/// them again to compare them, and cannot grow once it is in use.
class WeightsCache {
public:
    WeightsCache();
    WeightsCache(const WeightsCache &) = delete;
    WeightsCache &operator=(const WeightsCache &) = delete;

    /// Calls `create` with the cache to give to one xnn_create_*() call. Weights are known by their
    /// address, so they must outlive the cache.
    template <typename Create>
    xnn_status use(const Create &create)
    {
        const std::scoped_lock lock(mutex_);
        return create(&provider_);
    }

private:
    using Key = std::tuple<uint32_t, const void *, const void *>;

    static size_t lookUp(void *context, const xnn_weights_cache_look_up_key *key) noexcept;
    static void *reserve(void *context, size_t size) noexcept;
    static size_t insert(void *context, const xnn_weights_cache_look_up_key *key, void *packed,
                         size_t size) noexcept;

    xnn_weights_cache_provider provider_;
    std::mutex mutex_; // Guards reserved_ and packed_.
    std::shared_ptr<std::byte> reserved_;
    std::map<Key, std::shared_ptr<std::byte>> packed_;
};

} // namespace onnxinfer::cpu
