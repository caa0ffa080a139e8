// What is written for each provider must mean what the model does, to ONNX Runtime.
#include "accelerators/npu/npu.h"
#include "accelerators/npu/onnx/translation.h"
#include "engine/runtime/thread_pool.h"
#include "tests/engine/cases.h"
#include "tests/engine/recipes.h"
#include "tests/npu/runtimes.h"
#include "tests/support/files.h"

#include <gmock/gmock.h>

#include <fstream>

namespace onnxinfer::test {
namespace {

using namespace testing;

/// Exports each partition just before it is loaded, as a user would have done beforehand.
class Exporting final : public Accelerator {
public:
    Exporting(npu::Request request, std::filesystem::path folder)
        : provider_(request.provider), folder_(std::move(folder)),
          inner_(npu::createAccelerator(std::move(request)))
    {
    }

    std::string_view device() const override { return inner_->device(); }
    Traits traits() const override { return inner_->traits(); }
    std::optional<std::string> refusal(const Graph &graph, const Node &node) const override
    {
        return inner_->refusal(graph, node);
    }
    std::optional<std::string> objection(const Graph &partition) const override
    {
        return inner_->objection(partition);
    }
    std::unique_ptr<CompiledPartition> compile(const Graph &partition) const override
    {
        const auto [name, contents] = npu::exportPartition(partition, provider_);
        create_directories(folder_ / name);
        std::ofstream(folder_ / (name + ".onnx")) << contents;
        return inner_->compile(partition);
    }

private:
    std::string provider_;
    std::filesystem::path folder_;
    std::shared_ptr<const Accelerator> inner_;
};

/// Unguarded, so that nothing is redone on our CPU. A vendor's profile runs on a stand-in.
Accelerators providerThenCpu(const std::string &provider)
{
    // Outside the cache, which would otherwise be measured after each of many small models.
    static const ScratchFolder compiled;
    const SetVariable ownCache("VIV_VX_CACHE_BINARY_GRAPH_DIR", compiled.path());
    const std::map<std::string, std::string> standIns{{"tidl", "tidl"},
                                                      {"vsinpu-legacy", "vsinpu-old"}};
    npu::Request request{
        .provider = provider,
        .runtimeLibrary =
            provider == "ort-cpu"
                ? realRuntime()
                : standIn(standIns.contains(provider) ? standIns.at(provider) : "vsinpu"),
        .threads = 1};
    if (!provider.starts_with("vsinpu"))
        unsetenv("VIV_VX_CACHE_BINARY_GRAPH_DIR");
    if (provider == "tensorrt")
        request.providerOptions = "trt_engine_cache_path=" + compiled.path().string();
    if (provider != "tidl")
        return {npu::createAccelerator(request), cpuOnly()[0]};
    request.providerOptions = "artifacts_folder=" + compiled.path().string();
    return {std::make_shared<Exporting>(request, compiled.path()), cpuOnly()[0]};
}

std::vector<const Partition *> onNpu(const Plan &plan)
{
    std::vector<const Partition *> partitions;
    for (const Partition &partition : plan.partitions()) {
        if (partition.accelerator->device() == "npu")
            partitions.push_back(&partition);
    }
    return partitions;
}

/// Returns whether any of it ran on the provider.
bool expectRecordedOutputs(const Accelerators &accelerators, const Case &example, size_t free)
{
    bool usesProvider = false;
    expectPass(example, [&](const Case &) {
        const auto [model, inputs] = example.withConstants(free);
        const Observer observer{
            .beginPlan = [&](const Plan &plan) { usesProvider |= plan.usesDevice(); }};
        // ONNX Runtime's own functions are no closer than this, near zero.
        const Tolerance tolerance{example.tolerance.relative,
                                  std::max(example.tolerance.absolute, 1e-5)};
        const std::string how = difference(runOn(accelerators, *model, inputs, observer),
                                           example.read("output"), tolerance);
        if (!how.empty())
            throw std::logic_error(how);
    });
    return usesProvider;
}

TEST_P(OnnxBackendSuite, RunsRightThroughTheWorker)
{
    REQUIRE_LIBRARY("ONNXINFER_TEST_RUNTIME");
    const Accelerators accelerators = providerThenCpu("ort-cpu");
    const auto taken = std::ranges::count_if(numeric, [&](const Case &example) {
        return expectRecordedOutputs(accelerators, example, 1);
    });
    EXPECT_GT(taken, std::ssize(numeric) / 2);
}

INSTANTIATE_TEST_SUITE_P(, OnnxBackendSuite, Values(onnxSuites()[0]), PrintToStringParamName());

class EachProfile : public TestWithParam<const char *> {
protected:
    void SetUp() override { REQUIRE_LIBRARY("ONNXINFER_TEST_RUNTIME"); }
};

TEST_P(EachProfile, RunsTheRecordedCases)
{
    REQUIRE_TEST_DATA(cases, "cases/run");
    const Accelerators accelerators = providerThenCpu(GetParam());
    int taken = 0;
    for (const Case &example : recordedCases(cases))
        taken += int(expectRecordedOutputs(accelerators, example, SIZE_MAX));
    EXPECT_GE(taken, std::string_view(GetParam()).ends_with("legacy") ||
                             GetParam() == std::string_view("tidl")
                         ? 15
                         : 20);
}

TEST_P(EachProfile, RunsRandomModels)
{
    const Accelerators accelerators = providerThenCpu(GetParam());
    const int oneIn = thinning(3);
    for (const auto &kinds : {convolutionKinds(), otherKinds()}) {
        for (const ModelKind &kind : kinds) {
            SCOPED_TRACE(kind.name);
            for (const Recipe &recipe : kind.recipes)
                checkModels((kind.count + oneIn - 1) / oneIn, recipe, accelerators);
        }
    }
}

INSTANTIATE_TEST_SUITE_P(, EachProfile,
                         Values("ort-cpu", "qnn", "tensorrt", "tidl", "vsinpu", "vsinpu-legacy"));

/// ONNX's names, and how often the one NPU partition has each. All layers must be in it.
std::map<std::string, int> operatorsOfOnePartition(const Job &job, std::string_view provider)
{
    const Plan &plan = job.firstPlan();
    for (const Partition &partition : plan.partitions()) {
        for (const Node &node : partition.graph.nodes) {
            if (partition.accelerator->device() != "npu") {
                EXPECT_THAT(std::string(node.op.name()), Not(AnyOf(HasSubstr("Conv"), "MatMul")));
            }
        }
    }
    EXPECT_EQ(onNpu(plan).size(), 1u);
    std::map<std::string, int> counts;
    for (const Partition *partition : onNpu(plan)) {
        for (const importer::SourceNode &node :
             npu::translate(partition->graph, npu::profileFor(provider)).model.graph.nodes) {
            ++counts[node.type];
            if (node.type == "Conv") {
                EXPECT_EQ(std::get<Shape>(node.attributes.at("kernel_shape")).size(), 2u);
            }
        }
    }
    return counts;
}

Job jobOn(const std::string &provider, const std::shared_ptr<const OnnxModel> &model,
          TensorList inputs)
{
    return {
        model, typesOf(inputs), Layout::Model, {providerThenCpu(provider), ThreadPool::shared()}};
}

TEST(VsiNpuProfile, TakesAPointCloudNetworkInOnePiece)
{
    REQUIRE_LIBRARY("ONNXINFER_TEST_RUNTIME");
    REQUIRE_TEST_DATA(folder, "cases/run/pointnet-three-inputs");
    const auto model = std::make_shared<const OnnxModel>(folder / "model.onnx");
    Tensors inputs = Case{folder}.read("input");
    inputs[0] = Random(0).tensor({1, 30000, 6}).as(DataType::Float64);

    Job job = jobOn("vsinpu", model, inputs);
    const auto counts = operatorsOfOnePartition(job, "vsinpu");
    EXPECT_THAT(counts, IsSupersetOf({Pair("Conv", 3), Pair("Gemm", 8), Pair("MaxPool", 4)}));
    EXPECT_THAT(counts,
                Not(Contains(testing::Key(AnyOf("ReduceMax", "BatchNormalization", "Mul")))));
    EXPECT_EQ(difference(job.run(inputs).value_or(Tensors()), runOnReference(*model, inputs),
                         {1e-3, 1e-4}),
              "");
}

TEST(VsiNpuProfile, TakesDynamicQuantisationAsFloats)
{
    REQUIRE_LIBRARY("ONNXINFER_TEST_RUNTIME");
    REQUIRE_TEST_DATA(cases, "cases/run");
    for (const char *name : {"squeezenet-dynamic-float-bias", "squeezenet-dynamic-integer-bias"}) {
        SCOPED_TRACE(name);
        const Case example{cases / name};
        const Tensors inputs = example.read("input");
        Job job = jobOn("vsinpu",
                        std::make_shared<const OnnxModel>(example.model(), Limits(),
                                                          DynamicQuantisation::Undone),
                        inputs);
        const auto counts = operatorsOfOnePartition(job, "vsinpu");
        EXPECT_THAT(counts, Contains(Pair("Conv", 8)));
        EXPECT_THAT(counts,
                    Not(Contains(testing::Key(AnyOf("QuantizeLinear", "Round", "Mul", "Add")))));
        EXPECT_EQ(
            difference(job.run(inputs).value_or(Tensors()), example.read("output"), {0, 0.04}), "");
    }
}

TEST(VsiNpuProfile, TakesGeluAndAPixelShuffleThatItHasNoOperatorsFor)
{
    REQUIRE_LIBRARY("ONNXINFER_TEST_RUNTIME");
    Random random(0);
    const auto model =
        load(ModelBuilder(20)
                 .input("x", floats({1, 4, 9, 7}))
                 .constant("w", random.tensor({4, 3, 2, 2}))
                 .node("ConvTranspose", {"x", "w"}, {"up"}, {{"strides", Shape{2, 2}}})
                 .node("Gelu", {"up"}, {"y"})
                 .output("y"));
    const Tensors inputs{random.tensor({1, 4, 9, 7}, -4, 4)};
    Job job = jobOn("vsinpu", model, inputs);
    ASSERT_EQ(job.firstPlan().partitions().size(), 1u);
    EXPECT_THAT(operatorsOfOnePartition(job, "vsinpu"), Contains(testing::Key("Tanh")));
    EXPECT_EQ(
        difference(job.run(inputs).value_or(Tensors()), runOnReference(*model, inputs), {0, 5e-4}),
        "");
}

/// Which is how a provider tells that it may compute in integers.
TEST(QuantisedModels, HaveEveryLayerBetweenDequantisingAndQuantising)
{
    REQUIRE_LIBRARY("ONNXINFER_TEST_RUNTIME");
    REQUIRE_TEST_DATA(data, "", "cases/run", "corpus/models/mobilenet_v2_qdq.onnx",
                      "corpus/models/shufflenet_v2_int8.onnx");
    for (const char *file :
         {"cases/run/squeezenet-qdq/model.onnx", "cases/run/squeezenet-qlinear-contrib/model.onnx",
          "corpus/models/mobilenet_v2_qdq.onnx", "corpus/models/shufflenet_v2_int8.onnx"}) {
        SCOPED_TRACE(file);
        const auto model = std::make_shared<const OnnxModel>(data / file);
        const std::vector<TensorType> types = model->withAxesFixed(typesOf(model->inputs()));
        const Job job = jobOn("ort-cpu", model, Tensors(types.begin(), types.end()));
        ASSERT_EQ(onNpu(job.firstPlan()).size(), 1u);
        const npu::Written written =
            npu::translate(onNpu(job.firstPlan())[0]->graph, npu::profileFor("qnn"));

        std::map<std::string, std::string> makers;
        int layers = 0;
        for (const importer::SourceNode &node : written.model.graph.nodes) {
            const bool isLayer = node.type == "Conv" || node.type == "Gemm" ||
                                 node.type == "MaxPool" || node.type == "Add";
            for (const std::string &input : node.inputs) {
                if (isLayer && (node.type != "Add" || makers.contains(input))) {
                    EXPECT_EQ(makers[input], "DequantizeLinear") << node.name;
                }
                if (makers[input] == "Conv") {
                    EXPECT_THAT(node.type, AnyOf("QuantizeLinear", "Relu", "Clip")) << node.name;
                }
            }
            makers[node.outputs[0]] = node.type;
            layers += int(isLayer);
        }
        EXPECT_GE(layers, 8);
    }
}

/// Convolutions of `channels`, with an operator between each two that only the CPU has.
std::shared_ptr<const OnnxModel> interrupted(const std::vector<int64_t> &channels)
{
    ModelBuilder builder;
    builder.input("v0", floats({1, 8, 32, 32}));
    int64_t from = 8;
    for (size_t i = 0; i < channels.size(); from = channels[i++]) {
        const std::string n = std::to_string(i);
        builder.constant("w" + n, Random(i).tensor({channels[i], from, 3, 3}))
            .node("Conv", {"v" + n, "w" + n}, {"c" + n}, {{"pads", Shape{1, 1, 1, 1}}})
            .node("Tan", {"c" + n}, {"v" + std::to_string(i + 1)});
    }
    return load(builder.output("v" + std::to_string(channels.size())));
}

std::vector<std::string> planned(const std::vector<int64_t> &channels)
{
    const Graph graph = optimised(*interrupted(channels));
    std::vector<std::string> convolutions;
    for (const Partition &part :
         partition(graph, {npu::createPlanner({.provider = "vsinpu"}), cpuOnly()[0]})) {
        for (NodeId id = 0; id < part.graph.size(); ++id) {
            if (part.graph[id].op.name() == "Conv")
                convolutions.push_back(part.reasons[id]);
        }
    }
    return convolutions;
}

TEST(NpuPartitions, TooSmallToPayForTheirCopiesStayOnTheCpu)
{
    EXPECT_THAT(planned({64, 1}), ElementsAre("", HasSubstr("too little work")));
}

TEST(NpuPartitions, AreOnlyTheLargestFew)
{
    const auto leftOut = HasSubstr("only the 4 largest");
    EXPECT_THAT(planned({64, 64, 64, 64, 64, 16}), ElementsAre(leftOut, "", "", "", "", leftOut));
}

} // namespace
} // namespace onnxinfer::test
