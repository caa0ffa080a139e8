#include "engine/stream/batch.h"

#include "engine/base/error.h"
#include "engine/base/interruption.h"
#include "engine/base/noise.h"
#include "engine/runtime/comparison.h"

#include <array>
#include <utility>

namespace onnxinfer {
namespace {

TensorType repeated(TensorType type, size_t times)
{
    type.shape.at(0) *= int64_t(times);
    return type;
}

/// The part of `whole` at `index`, of `count` equal ones along its first axis.
Tensor partOf(const Tensor &whole, size_t index, size_t count)
{
    TensorType type = whole.type();
    require(type.rank() > 0 && type.shape[0] % int64_t(count) == 0,
            "its output {} has no part for each of {} inputs", toString(type), count);
    type.shape[0] /= int64_t(count);
    const Tensor part = Tensor::toFill(type);
    std::copy_n(whole.bytes() + index * part.byteSize(), part.byteSize(), part.bytes());
    return part;
}

std::vector<Tensor> runOrThrow(Runner &runner, TensorList inputs, Layout layout)
{
    auto outputs = runner.jobFor(typesOf(inputs), layout).run(inputs, Interruptible::token());
    if (!outputs)
        throw Interrupted();
    return std::move(*outputs);
}

void runTogether(Runner &runner, std::span<BatchItem *const> items)
{
    std::vector<Tensor> inputs;
    for (size_t i = 0; i < items[0]->inputs.size(); ++i) {
        std::byte *next =
            inputs.emplace_back(Tensor::toFill(repeated(items[0]->inputs[i].type(), items.size())))
                .bytes();
        for (const BatchItem *item : items)
            next = std::copy_n(item->inputs[i].bytes(), item->inputs[i].byteSize(), next);
    }
    const std::vector<Tensor> outputs = runOrThrow(runner, inputs, items[0]->layout);
    for (size_t i = 0; i < items.size(); ++i) {
        std::vector<Tensor> parts(outputs.size());
        std::ranges::transform(outputs, parts.begin(),
                               [&](const Tensor &whole) { return partOf(whole, i, items.size()); });
        items[i]->outputs = std::move(parts);
    }
}

/// Each size is a plan with working memory of its own, so there are few: all, a half and a quarter.
size_t nextBatchSize(size_t items, size_t size)
{
    for (const size_t candidate : {size, size / 2, size / 4}) {
        if (candidate <= items)
            return candidate;
    }
    return 0;
}

/// Noise, and the same at a quarter of its strength, so that their results differ.
std::array<BatchItem, 2> unlikeItems(TypeList types, Layout layout)
{
    std::array<BatchItem, 2> items{{{.layout = layout}, {.layout = layout}}};
    for (const TensorType &type : types) {
        const Tensor weaker = noise(type).as(DataType::Float32);
        for (float &value : weaker.values<float>())
            value /= 4;
        items[0].inputs.push_back(noise(type));
        items[1].inputs.push_back(weaker.as(type.element));
    }
    return items;
}

} // namespace

std::optional<std::string> batchObjection(Runner runner, TypeList inputs, Layout layout)
{
    // Above what another order of sums comes to, also in eight bits.
    constexpr double tolerance = 0.02;
    const OnnxModel &model = runner.model();
    for (const auto &[name, type] : model.inputs()) {
        if (type.rank() == 0 || type.shape[0] != kFreeAxis)
            return fmt::format("the first axis of its input '{}', {}, is not free; export it with "
                               "a free batch axis",
                               name, toString(type));
    }
    try {
        const MemoryQuota::InForce quota(model.quota());
        require(!runner.jobFor(inputs, layout).dependsOnData(),
                "the shapes inside it depend on the data");
        std::array<BatchItem, 2> items = unlikeItems(inputs, layout);
        runTogether(runner, std::array{items.data(), &items[1]});
        for (const BatchItem &item : items) {
            const std::vector<Tensor> alone = runOrThrow(runner, item.inputs, layout);
            for (size_t i = 0; i < alone.size(); ++i)
                require(alone[i].type() == item.outputs[i].type() &&
                            relativeError(item.outputs[i], alone[i]) <= tolerance,
                        "its output '{}' is not the same in a batch as alone",
                        model.outputs()[i].name);
        }
        return std::nullopt;
    } catch (const Error &error) {
        return error.what();
    }
}

Batch::Member::~Member()
{
    if (batch_)
        batch_->leave();
}

void Batch::Member::join(std::span<BatchItem> items, Runner &runner, const std::stop_token &stop)
{
    batch_->join(items, runner, stop);
    batch_.reset();
}

void Batch::join(std::span<BatchItem> items, Runner &runner, const std::stop_token &stop)
{
    const std::stop_callback stopAll(stop, [this] { stop_.request_stop(); });
    std::unique_lock lock(mutex_);
    items_.reserve(items_.size() + items.size());
    for (BatchItem &item : items)
        items_.push_back(&item);
    --absent_;
    changed_.wait(lock, [this] { return isTaken_ ? isDone_ : absent_ == 0; });
    if (std::exchange(isTaken_, true))
        return;
    lock.unlock();
    runAll(runner);
    runner.rest();
    lock.lock();
    isDone_ = true;
    changed_.notify_all();
}

void Batch::leave()
{
    const std::scoped_lock lock(mutex_);
    --absent_;
    changed_.notify_all();
}

void Batch::runAll(Runner &runner) noexcept
try {
    const std::stop_token stop = stop_.get_token();
    const Interruptible interruptible(stop);
    for (std::span<BatchItem *> rest = items_; !rest.empty();) {
        const Layout layout = rest[0]->layout;
        const std::vector<TensorType> types = typesOf(rest[0]->inputs);
        const auto others = std::ranges::partition(rest, [&](const BatchItem *item) {
            return item->layout == layout && typesOf(item->inputs) == types;
        });
        std::span<BatchItem *> alike = rest.first(rest.size() - others.size());
        rest = rest.last(others.size());
        for (size_t count = 0; (count = nextBatchSize(alike.size(), size_)) > 1;
             alike = alike.subspan(count))
            runTogether(runner, alike.first(count));
    }
} catch (...) { // NOLINT(bugprone-empty-catch): Each owner meets its own failure again, alone.
}

} // namespace onnxinfer
