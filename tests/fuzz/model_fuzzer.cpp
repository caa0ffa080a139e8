// libFuzzer's target: any bytes, loaded, planned and run, give outputs or an Error.
#include "accelerators/cpu/cpu.h"
#include "engine/base/error.h"
#include "engine/runtime/job.h"
#include "engine/runtime/thread_pool.h"

namespace onnxinfer {
namespace {

/// Small, so that whatever is slow or large is a fault and not an honest big model.
constexpr Limits kFuzzLimits{.modelMb = 4,
                             .tensorMb = 1,
                             .memoryMb = 64,
                             .nodes = 5000,
                             .subgraphDepth = 8,
                             .loopTrips = 64};
constexpr double kMostWork = 1e7;

/// Small numbers of both signs, which pass for indices and shapes more often than noise does.
Tensor patterned(const TensorType &type, size_t seed)
{
    const Tensor values({DataType::Float32, type.shape});
    for (float &value : values.values<float>()) {
        seed = seed * 6364136223846793005 + 1442695040888963407;
        value = static_cast<float>(seed >> 60) / 4 - 1;
    }
    return values.as(type.element);
}

void exercise(std::string contents)
{
    static const Backend backend{{cpu::createAccelerator()}, std::make_shared<ThreadPool>(1)};
    const size_t seed = contents.size();
    const auto model = std::make_shared<const OnnxModel>("no-such-folder/model.onnx",
                                                         std::move(contents), kFuzzLimits);
    const MemoryQuota::InForce quota(model->quota());

    std::vector<TensorType> types = typesOf(model->inputs());
    for (TensorType &type : types)
        std::ranges::replace(type.shape, kFreeAxis, std::array{1, 2, 0, 5}[seed % 4]);
    Job job(model, types, seed % 3 == 0 ? Layout::ChannelsLast : Layout::Model, backend);

    double work = 0;
    const Observer watchdog{.beginPlan = [&](const Plan &plan) {
        for (const Node &node : plan.graph().nodes)
            work += node.op.work(plan.graph().typesOf(node.inputs), node.type);
        require(work <= kMostWork, "it is too slow to fuzz");
    }};
    std::vector<Tensor> inputs(types.begin(), types.end());
    try {
        job.run(inputs, {}, watchdog);
    } catch (const Error &) {
        // The job must outlive a failed run.
        work /= 2;
    }
    for (Tensor &input : inputs)
        input = patterned(input.type(), seed + input.count());
    job.run(inputs, {}, watchdog);
}

} // namespace
} // namespace onnxinfer

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    try {
        onnxinfer::exercise({data, data + size});
    } catch (const onnxinfer::Error &) {
        return 0;
    }
    return 0;
}
