#include "tests/gpu/gpu_harness.h"

#include "accelerators/gpu/schedule.h"
#include "accelerators/gpu/vulkan/context.h"

#include <gtest/gtest.h>

#include <deque>
#include <random>
#include <utility>

namespace onnxinfer::test {
namespace {

constexpr size_t kRecentPartitions = 200;

/// NVIDIA's driver takes a fifth of a second to open a device, for one process at a time. So with
/// ONNXINFER_TEST_KEEP_DEVICE one stays open, for as long as the controls describe it.
class KeptDevice final : public testing::Environment {
public:
    void update()
    {
        const GpuControls &controls = gpuControls();
        const std::array<uint32_t, 3> described{uint32_t(controls.pose.load()),
                                                controls.storageRange, controls.workgroups};
        if (std::exchange(described_, described) != described)
            context_.reset();
        if (!context_)
            context_ = gpu::Context::open(-1);
        if (context_.use_count() == 1)
            context_->downloads = 0;
    }

    void TearDown() override { context_.reset(); }

private:
    std::array<uint32_t, 3> described_{};
    std::shared_ptr<gpu::Context> context_;
};

auto *const kKeptDevice =
    static_cast<KeptDevice *>(testing::AddGlobalTestEnvironment(new KeptDevice));

/// Nothing is timed: that would take long, and what won would differ from run to run.
std::shared_ptr<const Accelerator> untimedGpu(gpu::Options options)
{
    if (std::getenv("ONNXINFER_TEST_KEEP_DEVICE"))
        kKeptDevice->update();
    if (!options.chooseMethod)
        options.chooseMethod = [](const gpu::Step &) { return 0; };
    return gpu::createAccelerator(options);
}

struct EagerGpu final : Accelerator {
    std::string_view device() const override { return real->device(); }

    std::optional<std::string> refusal(const Graph &graph, const Node &node) const override
    {
        return real->refusal(graph, node);
    }

    std::unique_ptr<CompiledPartition> compile(const Graph &partition) const override
    {
        if (recent.size() == kRecentPartitions)
            recent.pop_front();
        auto &[graph, compiled] = recent.emplace_back(partition, nullptr);
        compiled = real->compile(graph);
        return real->compile(partition);
    }

    std::shared_ptr<const Accelerator> real = untimedGpu({.chooseMethod = anyMethod});
    /// They keep their pipelines alive for the similar cases that follow.
    mutable std::deque<std::pair<Graph, std::unique_ptr<CompiledPartition>>> recent;
};

} // namespace

size_t anyMethod(const gpu::Step &step)
{
    // Steps that are alike draw the same lot, and so share a pipeline.
    std::vector<uint32_t> words = step.methods[0].settings.words;
    words.insert(words.end(), step.shape.begin(), step.shape.end());
    words.push_back(GTEST_FLAG_GET(random_seed));
    std::seed_seq seed(words.begin(), words.end());
    return std::minstd_rand(seed)() % step.methods.size();
}

Accelerators gpuThenCpu(const gpu::Options &options)
{
    return {untimedGpu(options), cpuOnly()[0]};
}

Accelerators eagerGpuThenCpu()
{
    return {std::make_shared<EagerGpu>(), cpuOnly()[0]};
}

Accelerators gpuOnly(const gpu::Options &options)
{
    return {untimedGpu(options)};
}

uint64_t runsOn(const Accelerators &accelerators)
{
    const auto *eager = dynamic_cast<const EagerGpu *>(accelerators[0].get());
    return gpu::contextOf((eager ? eager->real : accelerators[0])->domain())->downloads;
}

std::string devicesOf(const Plan &plan)
{
    std::string devices;
    for (const Partition &partition : plan.partitions())
        devices.append(devices.empty() ? "" : " ").append(partition.accelerator->device());
    return devices;
}

std::string reasonsOf(const Plan &plan)
{
    std::string lines;
    for (const Partition &partition : plan.partitions()) {
        for (const std::string &reason : partition.reasons)
            lines += reason.empty() ? "" : reason + '\n';
    }
    return lines;
}

ModelBuilder oneNode(const std::string &type, const std::vector<TensorType> &inputs,
                     const Tensors &constants, const Attributes &attributes, DataType result)
{
    ModelBuilder model(20);
    std::vector<std::string> names;
    for (const TensorType &input : inputs)
        model.input(names.emplace_back("x" + std::to_string(names.size())), input);
    for (const Tensor &constant : constants)
        model.constant(names.emplace_back("k" + std::to_string(names.size())), constant);
    model.node(type, names, {"y"}, attributes).output("y", result);
    return model;
}

ModelBuilder attention(TypeList inputs)
{
    ModelBuilder model;
    model.input("q", inputs[0])
        .input("k", inputs[1])
        .input("v", inputs[2])
        .node("MatMul", {"q", "k"}, {"scores"})
        .node("Softmax", {"scores"}, {"shares"})
        .node("MatMul", {"shares", "v"}, {"y"})
        .output("y");
    EXPECT_TRUE(std::ranges::any_of(optimised(*load(model)).nodes, [](const Node &node) {
        return node.op.name() == "Attention";
    }));
    return model;
}

Tensors inputsFor(const OnnxModel &model)
{
    Random random(1);
    Tensors inputs;
    for (const TensorInfo &input : model.inputs())
        inputs.push_back(random.tensor(input.type.shape).as(input.type.element));
    return inputs;
}

void expectRightOnGpu(const ModelBuilder &builder)
{
    const auto model = load(builder);
    const Tensors inputs = inputsFor(*model);
    const Tensors expected = runOnReference(*model, inputs);
    EXPECT_EQ(difference(runOn(gpuOnly(), *model, inputs), expected, roundingTolerance(expected)),
              "");
}

void expectRightOnGpu(const ModelBuilder &builder, TensorList inputs, Tolerance tolerance)
{
    const auto model = load(builder);
    EXPECT_EQ(
        difference(runOn(gpuOnly(), *model, inputs), runOnReference(*model, inputs), tolerance),
        "");
}

std::ostream &operator<<(std::ostream &stream, Pose pose)
{
    return stream << std::array{"Own", "Integrated", "Discrete", "Pi5"}[size_t(pose)];
}

} // namespace onnxinfer::test
