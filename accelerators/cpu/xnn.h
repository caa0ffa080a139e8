// XNNPACK's handles and errors, in C++.
//
// XNNPACK never gets a thread pool. We cut work into tiles and run an operator for each on our own
// threads: its pool serves one caller at a time, spins between frames, and could not apply an
// activation while a tile is still in the cache.
#pragma once

#include "accelerators/cpu/memory.h"

#include <xnnpack.h>

namespace onnxinfer::cpu {

void initialiseXnnpack();

/// Throws unless `status` is success. `action` completes "XNNPACK cannot ...".
void check(xnn_status status, const char *action);

struct OperatorDeleter {
    void operator()(xnn_operator_t op) const { xnn_delete_operator(op); }
};
using XnnOperator = std::unique_ptr<xnn_operator, OperatorDeleter>;

/// Has XNNPACK keep one operator's weights with ours. Its own cache would pack them again to
/// compare them, and cannot grow once it is in use.
class WeightsCache {
public:
    WeightsCache(PackedWeights &packed, Packing key) : packed_(packed), key_(std::move(key)) {}

    /// Calls `create` with the cache to give to one xnn_create_*() call. The operator does not
    /// need this object afterwards.
    xnn_status use(const std::function<xnn_status(xnn_weights_cache_t)> &create);

private:
    static size_t lookUp(void *context, const xnn_weights_cache_look_up_key *key) noexcept;
    static void *reserve(void *context, size_t size) noexcept;
    static size_t insert(void *context, const xnn_weights_cache_look_up_key *key, void *packed,
                         size_t size) noexcept;

    Packing keyWith(uint32_t seed) const;

    PackedWeights &packed_;
    Packing key_;
    Tensor reserved_;
};

} // namespace onnxinfer::cpu
