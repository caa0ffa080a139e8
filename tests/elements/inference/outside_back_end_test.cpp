// A back end with its own kind of memory, added without a change to the engine or the elements.
#include "accelerators/providers.h"
#include "gst/elements/elements.h"
#include "tests/elements/inference/pipeline.h"

#include <nlohmann/json.hpp>

namespace onnxinfer::gst {
namespace {

constexpr const char *kAbacusFeature = "memory:AbacusTensor";

/// It holds each byte inverted, so whoever took it for system memory would get wrong results.
struct AbacusBytes final : DeviceBytes {
    AbacusBytes(std::shared_ptr<std::byte> beads, size_t offset)
        : beads(std::move(beads)), offset(offset)
    {
    }

    void read(std::span<std::byte> destination) const override
    {
        std::transform(beads.get() + offset, beads.get() + offset + destination.size(),
                       destination.begin(), std::bit_not());
    }

    std::shared_ptr<std::byte> beads;
    size_t offset;
};

struct Counts {
    std::atomic<uint64_t> allocations = 0;
    std::atomic<uint64_t> runs = 0;
    std::atomic<uint64_t> runsOnOwnMemory = 0;
    std::atomic<uint64_t> runsUntilLost = UINT64_MAX;
} counts;

class AbacusDomain final : public MemoryDomain {
    struct Allocator final : TensorAllocator {
        DeviceTensors allocate(size_t size, const std::function<void(std::byte *)> &fill) override
        {
            const auto beads = allocateBytes(size);
            fill(beads.get());
            std::transform(beads.get(), beads.get() + size, beads.get(), std::bit_not());
            ++counts.allocations;
            return [beads](size_t offset) { return std::make_shared<AbacusBytes>(beads, offset); };
        }
    };

    const char *capsFeature() const override { return kAbacusFeature; }
    std::unique_ptr<TensorAllocator> createAllocator() const override
    {
        return std::make_unique<Allocator>();
    }
    Transfers transfers() const override { return {.uploads = counts.allocations}; }
};

/// Runs each node's reference kernel.
struct AbacusRun final : Executable {
    explicit AbacusRun(const Graph &graph) : graph(graph) {}

    void run(TensorList inputs, TensorList outputs, const RunContext & /*context*/) override
    {
        if (counts.runs >= counts.runsUntilLost)
            throw DeviceFailure("the abacus has fallen over");
        ++counts.runs;
        counts.runsOnOwnMemory += inputs[0].deviceBytes() ? 1 : 0;
        std::vector<Tensor> values(graph.size());
        for (size_t i = 0; i < inputs.size(); ++i)
            values[graph.inputs[i]] = inputs[i].onHost();
        for (NodeId id = 0; id < graph.size(); ++id) {
            const Node &node = graph[id];
            std::vector<Tensor> operands(node.inputs.size());
            std::ranges::transform(node.inputs, operands.begin(),
                                   [&](NodeId input) { return values[input]; });
            if (!node.as<ops::Input>())
                node.op.evaluate(operands, values[id] = Tensor(node.type));
        }
        for (size_t i = 0; i < outputs.size(); ++i)
            convertElements(values[graph.outputs[i]], outputs[i]);
    }

    const Graph &graph;
};

struct AbacusProgram final : CompiledPartition {
    explicit AbacusProgram(const Graph &graph) : graph(graph) {}

    std::string_view kernelName(NodeId /*node*/) const override { return "beads"; }
    std::unique_ptr<Executable> instantiate(int /*threads*/) const override
    {
        return std::make_unique<AbacusRun>(graph);
    }

    const Graph &graph;
};

class Abacus final : public Accelerator {
    std::string_view device() const override { return "npu"; }
    std::string description() const override { return "an abacus"; }
    double tolerance(const Graph & /*partition*/) const override { return 0.01; }
    std::optional<std::string> refusal(const Graph & /*graph*/,
                                       const Node & /*node*/) const override
    {
        return std::nullopt;
    }
    std::unique_ptr<CompiledPartition> compile(const Graph &partition) const override
    {
        return std::make_unique<AbacusProgram>(partition);
    }
    bool reaches(const DeviceBytes &place) const override
    {
        return dynamic_cast<const AbacusBytes *>(&place) != nullptr;
    }
    Domain domain() const override { return domain_; }

    Domain domain_ = std::make_shared<AbacusDomain>();
};

constexpr Provider kAbacus = {
    .name = "abacus",
    .device = [](const DeviceRequest &) -> std::string_view { return "npu"; },
    .open = [](const DeviceRequest &) -> std::shared_ptr<const Accelerator> {
        return std::make_shared<Abacus>();
    },
    .capsFeature = kAbacusFeature,
};

class OutsideBackEnd : public testing::Test {
protected:
    static void SetUpTestSuite()
    {
        static Providers providers = builtInProviders();
        providers.rows.push_back(kAbacus);
        ASSERT_TRUE(registerElements(nullptr, providers));
    }

    void SetUp() override
    {
        counts.allocations = counts.runs = counts.runsOnOwnMemory = 0;
        counts.runsUntilLost = UINT64_MAX;
    }

    std::string line(std::string_view between = "") const
    {
        return fmt::format("{} ! {} ! {} onnxinfer name=infer model={} device=npu provider=abacus "
                           "! tensordecode ! {}",
                           testVideo(kFrames, "green"), kConvert, between, models_.colours(),
                           kJsonSink);
    }

    static void expectAllGreen(const Json &lines)
    {
        EXPECT_EQ(column(lines, "/classes/0/class_id"), Json(std::vector<int>(kFrames, 1)));
    }

    static constexpr int kFrames = 6;

private:
    Models models_;
};

TEST_F(OutsideBackEnd, GetsItsInputsInItsOwnMemory)
{
    Pipeline pipeline(line());
    std::string caps;
    pipeline.probe("infer", "sink", GST_PAD_PROBE_TYPE_EVENT_DOWNSTREAM,
                   [&](GstPadProbeInfo *info) {
                       if (GstEvent *event = gst_pad_probe_info_get_event(info);
                           GST_EVENT_TYPE(event) == GST_EVENT_CAPS)
                           caps = toString(capsOf(event));
                   });
    expectAllGreen(pipeline.run());
    EXPECT_THAT(pipeline.warnings, testing::IsEmpty());
    EXPECT_THAT(caps, test::mentions(kAbacusFeature));
    EXPECT_EQ(counts.runsOnOwnMemory, uint64_t{kFrames});
    EXPECT_EQ(pipeline.stats("infer")["uploads"], kFrames);
}

TEST_F(OutsideBackEnd, TakesSystemMemoryToo)
{
    expectAllGreen(Pipeline(line("application/x-tensors !")).run());
    EXPECT_EQ(counts.runs, uint64_t{kFrames});
    EXPECT_EQ(counts.allocations, 0u);
}

TEST_F(OutsideBackEnd, GivesWayToTheCpuWithoutLosingAFrame)
{
    counts.runsUntilLost = 2;
    Pipeline pipeline(line());
    expectAllGreen(pipeline.run());
    EXPECT_THAT(pipeline.warnings, testing::ElementsAre(test::mentions("fallen over")));
}

TEST_F(OutsideBackEnd, RunsNothingForAFrameWithNoChange)
{
    Pipeline pipeline(line());
    pipeline.set("infer", "reuse", "true");
    expectAllGreen(pipeline.run());
    EXPECT_EQ(counts.runs, 1u);
}

TEST_F(OutsideBackEnd, GivesWayToTheCpuWithReuseToo)
{
    counts.runsUntilLost = 0;
    Pipeline pipeline(line());
    pipeline.set("infer", "reuse", "true");
    expectAllGreen(pipeline.run());
    EXPECT_EQ(pipeline.stats("infer")["fallbacks"], 1);
    // The first frame runs, and the first on the CPU, and whichever follows the new caps.
    EXPECT_GE(pipeline.stats("infer")["repeated"], kFrames - 3);
}

} // namespace
} // namespace onnxinfer::gst
