// The memory that kernels need besides their operands.
#pragma once

#include "engine/graph/graph.h"

#include <functional>
#include <map>
#include <mutex>

namespace onnxinfer::cpu {

/// Weights in the order that a kernel reads them, made once for all sessions of a plan.
class PackedWeights {
public:
    const float *get(const Node &node, const std::function<Tensor()> &pack)
    {
        const std::scoped_lock lock(mutex_);
        Tensor &packed = tensors_[&node];
        if (!packed.bytes())
            packed = pack();
        return packed.values<const float>().data();
    }

private:
    std::mutex mutex_; // Guards tensors_.
    std::map<const Node *, Tensor> tensors_;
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
