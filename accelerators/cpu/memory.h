// The memory that kernels need besides their operands.
#pragma once

#include "engine/runtime/weight_store.h"

#include <set>

namespace onnxinfer::cpu {

/// Weights in the order that kernels read them. A plan holds them here, for all of its sessions.
class PackedWeights {
public:
    explicit PackedWeights(const Graph &graph) : store_(weightStoreOf(graph)) {}

    /// `pack` is called unless some plan of the model has them.
    const Tensor &get(const Packing &key, const std::function<Tensor()> &pack)
    {
        return *hold(
            store_->get<Tensor>(key, [&] { return std::make_shared<const Tensor>(pack()); }));
    }

    const float *floats(const Packing &key, const std::function<Tensor()> &pack)
    {
        return get(key, pack).values<const float>().data();
    }

    /// Null unless one has.
    const Tensor *find(const Packing &key)
    {
        return hold(store_->get<Tensor>(key, [] { return nullptr; }));
    }

private:
    const Tensor *hold(std::shared_ptr<const Tensor> packed)
    {
        const std::scoped_lock lock(mutex_);
        return held_.insert(std::move(packed)).first->get();
    }

    std::shared_ptr<WeightStore> store_;
    std::mutex mutex_; // Guards held_.
    std::set<std::shared_ptr<const Tensor>> held_;
};

/// A block for each thread of a session. All kernels use the same, so it stays in the cache.
class Scratch {
public:
    explicit Scratch(int threads) : blocks_(threads) {}

    /// Only while kernels are created: it moves the blocks.
    void reserve(int64_t floats)
    {
        if (floats <= capacity_)
            return;
        for (Tensor &block : blocks_)
            block = Tensor({DataType::Float32, {floats}});
        capacity_ = floats;
    }

    float *floats(int slot) const { return reinterpret_cast<float *>(blocks_[slot].bytes()); }

private:
    std::vector<Tensor> blocks_;
    int64_t capacity_ = 0;
};

} // namespace onnxinfer::cpu
