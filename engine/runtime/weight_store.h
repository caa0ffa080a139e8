// The weights that all plans of a model share.
#pragma once

#include "engine/graph/graph.h"

#include <functional>
#include <map>
#include <mutex>
#include <unordered_map>

namespace onnxinfer {

/// All that the result of packing depends on.
struct Packing {
    /// Who packs, such as a kernel. It also decides the result's type.
    std::string_view packer;
    /// Constants of a graph. They are known by their address and shape.
    std::vector<Tensor> sources;
    std::vector<int64_t> numbers;
};

/// It keeps nothing alive: weights go with the last plan that holds them. Safe to use from any
/// thread.
class WeightStore : public std::enable_shared_from_this<WeightStore> {
public:
    /// Lowering and the passes compute weights anew for each input shape. This replaces those of
    /// `graph` by equal ones that other graphs hold, and makes this its store.
    void share(Graph &graph);

    /// What is held under that key, or else what `pack` makes, which may be null.
    template <typename Packed>
    std::shared_ptr<const Packed> get(const Packing &key,
                                      const std::function<std::shared_ptr<const Packed>()> &pack)
    {
        return std::static_pointer_cast<const Packed>(getAny(key, pack));
    }

private:
    struct Constant {
        TensorType type;
        std::weak_ptr<std::byte> bytes;
    };
    using Key = std::pair<std::string_view, std::vector<int64_t>>;

    Tensor share(const Tensor &tensor);
    std::shared_ptr<const void> getAny(const Packing &key,
                                       const std::function<std::shared_ptr<const void>()> &pack);

    std::mutex mutex_; // Guards what follows.
    /// By a hash of their values.
    std::unordered_map<size_t, Constant> constants_;
    std::map<Key, std::weak_ptr<const void>> packed_;
};

/// The graph's own, or a new one if it shares its weights with none.
std::shared_ptr<WeightStore> weightStoreOf(const Graph &graph);

} // namespace onnxinfer
