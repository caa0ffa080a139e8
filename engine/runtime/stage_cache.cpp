#include "engine/runtime/stage_cache.h"

#include "engine/base/memory_quota.h"

#include <cstring>

namespace onnxinfer {
namespace {

/// For one place in the model. Enough for the counts of objects that a scene goes through.
constexpr size_t kMostVariants = 64;
constexpr size_t kMostVariantBytes = mebibytes(64);

bool areIdentical(const Tensor &left, const Tensor &right)
{
    return left.type() == right.type() &&
           (left.bytes() == right.bytes() ||
            std::memcmp(left.bytes(), right.bytes(), left.byteSize()) == 0);
}

void makeRoom(std::list<CompiledStage> &variants, const MemoryQuota &quota)
{
    size_t bytes = 0;
    for (const CompiledStage &variant : variants)
        bytes += variant.bytes;
    while (!variants.empty() && (variants.size() >= kMostVariants || quota.isTight() ||
                                 (variants.size() > 1 && bytes > kMostVariantBytes))) {
        bytes -= variants.back().bytes;
        variants.pop_back();
    }
}

} // namespace

PlannedStage::PlannedStage(importer::Stage lowered, const Backend &backend, Extent extent)
    : stage(std::move(lowered)), plan(backend.plan(std::move(stage.graph), extent))
{
}

bool PlannedStage::suits(const importer::Scope &scope) const
{
    const Graph &graph = plan->graph();
    for (size_t i = 0; i < stage.inputs.size(); ++i) {
        const auto value = scope.find(*stage.inputs[i]);
        if (!value || value->tensor.type() != graph[graph.inputs[i]].type)
            return false;
    }
    return std::ranges::all_of(stage.assumed, [&](const importer::Stage::Constant &constant) {
        const auto value = scope.find(*constant.name);
        return value && areIdentical(value->tensor, constant.value);
    });
}

std::shared_ptr<const PlannedStage> SharedStages::stageAt(const importer::Scope &scope,
                                                          size_t position, const Backend &backend)
{
    const std::scoped_lock lock(mutex_);
    auto &variants = stages_[&scope.graph().nodes[position]];
    std::erase_if(variants, [](const auto &variant) { return variant.expired(); });
    for (const auto &variant : variants) {
        if (auto planned = variant.lock(); planned && planned->suits(scope))
            return planned;
    }
    auto planned = std::make_shared<const PlannedStage>(importer::lowerStage(scope, position),
                                                        backend, Extent::Part);
    variants.emplace_back(planned);
    return planned;
}

CompiledStage &StageCache::stageAt(const importer::Scope &scope, size_t position,
                                   const Backend &backend)
{
    std::list<CompiledStage> &variants = stages_[&scope.graph().nodes[position]];
    const auto kept = std::ranges::find_if(
        variants, [&](const CompiledStage &variant) { return variant.planned->suits(scope); });
    if (kept != variants.end()) {
        variants.splice(variants.begin(), variants, kept);
        return *kept;
    }

    const MemoryQuota &quota = *MemoryQuota::current();
    makeRoom(variants, quota);
    const size_t before = quota.used();
    CompiledStage compiled{shared_.stageAt(scope, position, backend)};
    compiled.session = backend.sessionOn(compiled.planned->plan);
    compiled.bytes = std::max(quota.used(), before) - before;
    return variants.emplace_front(std::move(compiled));
}

} // namespace onnxinfer
