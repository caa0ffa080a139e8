#include "engine/runtime/weight_store.h"

#include "engine/ops/integer_conv.h"

#include <cstring>

namespace onnxinfer {
namespace {

size_t hashOfAll(const Tensor &tensor)
{
    size_t hash = std::hash<std::string_view>()(
        {reinterpret_cast<const char *>(tensor.bytes()), tensor.byteSize()});
    for (const int64_t length : tensor.shape())
        hash = hash * 31 + size_t(length);
    return hash * 31 + size_t(tensor.element());
}

/// It tells trained weights apart, and adds nothing to the time that a large model takes to load.
size_t hashOfSample(const Tensor &tensor)
{
    constexpr size_t samples = 32;
    if (tensor.byteSize() <= samples * sizeof(size_t))
        return hashOfAll(tensor);
    size_t hash = tensor.byteSize();
    const size_t step = tensor.byteSize() / sizeof(size_t) / samples * sizeof(size_t);
    for (size_t i = 0; i < samples; ++i) {
        size_t word = 0;
        std::memcpy(&word, tensor.bytes() + i * step, sizeof word);
        hash = hash * 1'000'003 + word;
    }
    return hash;
}

} // namespace

Tensor WeightStore::share(const Tensor &tensor)
{
    if (tensor.owner().use_count() == 0 || tensor.count() == 0)
        return tensor;
    for (const auto hashOf : {hashOfSample, hashOfAll}) {
        Constant &known = constants_[hashOf(tensor)];
        auto bytes = known.bytes.lock();
        if (!bytes) {
            known = {tensor.type(), tensor.owner()};
            return tensor;
        }
        if (known.type == tensor.type() &&
            (bytes.get() == tensor.bytes() ||
             std::memcmp(bytes.get(), tensor.bytes(), tensor.byteSize()) == 0))
            return Tensor::sharing(tensor.type(), std::move(bytes));
    }
    return tensor;
}

void WeightStore::share(Graph &graph)
{
    const std::scoped_lock lock(mutex_);
    std::erase_if(constants_, [](const auto &entry) { return entry.second.bytes.expired(); });
    std::erase_if(packed_, [](const auto &entry) { return entry.second.expired(); });
    for (Node &node : graph.nodes) {
        if (const Tensor *value = node.constant()) {
            node.op = ops::Constant{share(*value)};
        } else if (const auto *conv = node.as<ops::IntegerConv>()) {
            ops::IntegerConv shared = *conv;
            for (Tensor *tensor : {&shared.weights, &shared.weightZeros, &shared.bias,
                                   &shared.scales, &shared.offsets})
                *tensor = share(*tensor);
            node.op = std::move(shared);
        }
    }
    graph.weights = shared_from_this();
}

std::shared_ptr<const void>
WeightStore::getAny(const Packing &key, const std::function<std::shared_ptr<const void>()> &pack)
{
    std::vector<int64_t> numbers{std::ssize(key.sources)};
    for (const Tensor &source : key.sources) {
        numbers.insert(numbers.end(), {reinterpret_cast<intptr_t>(source.bytes()),
                                       int64_t(source.element()), source.rank()});
        numbers.insert(numbers.end(), source.shape().begin(), source.shape().end());
    }
    numbers.insert(numbers.end(), key.numbers.begin(), key.numbers.end());

    const Key whole{key.packer, std::move(numbers)};

    if (const std::scoped_lock lock(mutex_); auto known = packed_[whole].lock())
        return known;
    // Outside the lock, since it may wait for a device.
    std::shared_ptr<const void> packed = pack();
    if (!packed)
        return nullptr;
    // It holds its sources, so that nothing else can come to have their addresses.
    const void *address = packed.get();
    using WithSources = std::pair<std::shared_ptr<const void>, std::vector<Tensor>>;
    packed = {std::make_shared<const WithSources>(std::move(packed), key.sources), address};

    const std::scoped_lock lock(mutex_);
    if (auto sooner = packed_[whole].lock())
        return sooner;
    packed_[whole] = packed;
    return packed;
}

std::shared_ptr<WeightStore> weightStoreOf(const Graph &graph)
{
    return graph.weights ? graph.weights : std::make_shared<WeightStore>();
}

} // namespace onnxinfer
