// onnxinfer verify, on an outside back end that has a fault at a known node, and on providers.
#include "accelerators/providers.h"
#include "engine/ops/binary.h"
#include "engine/ops/conv.h"
#include "tests/engine/harness.h"
#include "tests/npu/runtimes.h"
#include "tests/tools/command.h"
#include "tools/picture_files.h"
#include "tools/tensor_files.h"
#include "tools/verify/verification.h"

#include <gmock/gmock.h>

#include <cmath>

namespace onnxinfer::test {
namespace {

using namespace testing;

/// What the back end does with each value once it has computed it.
struct Site {
    const Graph &graph;
    NodeId id;
    std::span<float> values;

    bool isOf(const std::string &name) const
    {
        return std::ranges::count(graph[id].origins, name) > 0;
    }
    bool isLayer(const std::string &name) const
    {
        return isOf(name) && graph[id].op.name().ends_with("Conv");
    }
    void scale(float factor) const
    {
        for (float &value : values)
            value *= factor;
    }
};

struct Behaviour {
    std::function<void(const Site &site)> spoil = [](const Site &) {};
    bool takesNodes = true;
    bool takesQdq = false;
    size_t mostOutputs = SIZE_MAX;
    int runs = 0;
} behaviour;

struct Flawed final : CompiledPartition, Executable {
    Flawed(const Graph &graph, const NodeFilter &isFlawed) : graph(graph)
    {
        for (const Node &node : graph.nodes)
            areFlawed.push_back(node.isComputed() && isFlawed(node));
    }

    std::string_view kernelName(NodeId /*node*/) const override { return "plain"; }
    std::unique_ptr<Executable> instantiate(int /*threads*/) const override
    {
        return std::make_unique<Flawed>(*this);
    }

    void run(TensorList inputs, TensorList outputs, const RunContext &context) override
    {
        ++behaviour.runs;
        Tensors values(graph.size());
        for (size_t i = 0; i < inputs.size(); ++i)
            values[graph.inputs[i]] = inputs[i];
        for (NodeId id = 0; id < graph.size(); ++id) {
            const Node &node = graph[id];
            if (node.as<ops::Input>())
                continue;
            Tensors operands;
            for (const NodeId input : node.inputs)
                operands.push_back(values[input]);
            node.op.evaluate(operands, values[id] = Tensor(node.type));
            if (areFlawed[id] && node.type.element == DataType::Float32)
                behaviour.spoil({graph, id, values[id].values<float>()});
            // So that a trial of precisions finds a flawed layer quicker.
            if (context.profiler && node.isComputed())
                context.profiler(node, "plain", areFlawed[id] ? 1 : 2);
        }
        for (size_t i = 0; i < outputs.size(); ++i)
            convertElements(values[graph.outputs[i]], outputs[i]);
    }

    const Graph &graph;
    std::vector<bool> areFlawed;
};

struct Slate final : Accelerator {
    std::string_view device() const override { return kind; }
    std::string description() const override { return "a slate"; }
    Traits traits() const override { return {.takesQdq = behaviour.takesQdq}; }
    double tolerance(const Graph & /*partition*/) const override { return 0.1; }
    std::optional<std::string> refusal(const Graph & /*graph*/,
                                       const Node & /*node*/) const override
    {
        return behaviour.takesNodes ? std::nullopt : std::optional<std::string>("it is full");
    }
    std::unique_ptr<CompiledPartition> compile(const Graph &partition) const override
    {
        if (partition.outputs.size() > behaviour.mostOutputs)
            throw DeviceFailure("a slate has no room for so many outputs");
        return std::make_unique<Flawed>(partition, isFlawed);
    }

    std::string_view kind = "npu";
    NodeFilter isFlawed = [](const Node &) { return true; };
};

std::optional<NarrowCpu> findSlateAsCpu(Precision precision)
{
    if (precision == Precision::Fp16)
        return std::nullopt;
    return NarrowCpu{"bfloat16", "a slate", [](NodeFilter isChosen) {
                         const auto slate = std::make_shared<Slate>();
                         slate->kind = "cpu";
                         slate->isFlawed = [isChosen = std::move(isChosen)](const Node &node) {
                             return node.as<ops::Conv>() && isChosen(node);
                         };
                         return slate;
                     }};
}

class Verify : public Command {
protected:
    static constexpr int kLayers = 8;

    void SetUp() override
    {
        behaviour = {};
        providers.findNarrowCpu = findSlateAsCpu;
        providers.rows.push_back(
            {.name = "slate",
             .device = [](const DeviceRequest &) -> std::string_view { return "npu"; },
             .open = [](const DeviceRequest &) -> std::shared_ptr<const Accelerator> {
                 return std::make_shared<Slate>();
             }});
        save(chain().output("x8"));
    }

    /// Layers "Conv_sum1" and so on, from the picture "x0" to "x8". They keep the values' size.
    /// In 8 bits, the layer `deaf` reads nothing of its first channel.
    static ModelBuilder chain(int64_t side = 8, bool isQuantised = false, int deaf = 0)
    {
        ModelBuilder model;
        model.input("x0", floats({1, 3, side, side}))
            .constant("step", scalar(1.0f / 64))
            .constant("zero", Tensor::of<uint8_t>({}, {128}));
        for (int i = 1; i <= kLayers; ++i) {
            const std::string n = std::to_string(i);
            std::string input = "x" + std::to_string(i - 1);
            if (isQuantised) {
                const Tensor bytes = Random(i).tensor({6, i == 1 ? 3 : 6, 1, 1}, 72, 184);
                for (size_t filter = 0; i == deaf && filter < 6; ++filter)
                    bytes.values<float>()[6 * filter] = 128;
                model.node("QuantizeLinear", {input, "step", "zero"}, {"q" + n})
                    .node("DequantizeLinear", {"q" + n, "step", "zero"}, {"d" + n})
                    .constant("b" + n, bytes.as(DataType::UInt8))
                    .node("DequantizeLinear", {"b" + n, "step", "zero"}, {"w" + n});
                input = "d" + n;
            } else {
                model.constant("w" + n, Random(i).tensor({6, i == 1 ? 3 : 6, 1, 1}, -0.9f, 0.9f));
            }
            model.node("Conv", {input, "w" + n}, {"sum" + n})
                .node("LeakyRelu", {"sum" + n}, {"x" + n}, {{"alpha", 0.6f}});
        }
        return model;
    }

    void save(const ModelBuilder &model) const { model.save(folder.path() / "m.onnx"); }

    tools::Json verify(const std::string &settings = "provider=slate",
                       const std::vector<std::filesystem::path> &files = {},
                       std::map<std::string, Shape> shapes = {}) const
    {
        return tools::verification(providers,
                                   {folder.path() / "m.onnx",
                                    {settings + " scale=1/255 color-order=rgb", kUserSource},
                                    std::move(shapes)},
                                   files);
    }

    static void breakLayer(const std::string &name, float factor = -1)
    {
        behaviour.spoil = [=](const Site &site) { site.scale(site.isLayer(name) ? factor : 1); };
    }

    static void expectFirst(const tools::Json &report, const char *verdict, const std::string &node,
                            const char *cause)
    {
        ASSERT_EQ(report["verdict"], verdict) << report.dump(1);
        EXPECT_EQ(report["first_difference"]["node"], node);
        EXPECT_EQ(report["first_difference"]["cause"], cause);
    }

    Providers providers = builtInProviders();
    SetVariable cache{"XDG_CACHE_HOME", folder.path()};
};

TEST_F(Verify, FindsNoDifferenceOnASoundDevice)
{
    const auto report = verify();
    EXPECT_EQ(report["verdict"], "right");
    EXPECT_TRUE(report["first_difference"].is_null());
    EXPECT_LT(report["outputs"][0]["error"], 1e-5);
    EXPECT_EQ(report["partitions"][0]["device"], "npu");
    EXPECT_EQ(report["partitions"][0]["nodes"].size(), 2u * kLayers);
    EXPECT_GE(report["parts"][0]["steps"], kLayers);
    EXPECT_GT(report["min_ms"]["device"], 0);
}

TEST_F(Verify, NamesWhicheverLayerIsBrokenAndNoneAfterIt)
{
    for (const bool isQuantised : {false, true}) {
        behaviour.takesQdq = isQuantised;
        save(chain(8, isQuantised).output("x8"));
        for (const int layer : {1, 5, kLayers}) {
            const std::string name = "Conv_sum" + std::to_string(layer);
            breakLayer(name);
            const auto report = verify();
            expectFirst(report, "wrong", name, "broken");
            EXPECT_TRUE(report["later_faults"].empty());
        }
    }
}

TEST_F(Verify, FindsAFaultThatTheToleranceWouldLetPass)
{
    breakLayer("Conv_sum3", 1.03f);
    const auto report = verify();
    expectFirst(report, "wrong", "Conv_sum3", "broken");
    // LeakyRelu and layers without a bias pass a factor on.
    EXPECT_NEAR(report["first_difference"]["error"], 0.03, 1e-3);
    EXPECT_NEAR(report["outputs"][0]["error"], 0.03, 1e-3);
}

TEST_F(Verify, ListsASecondFault)
{
    behaviour.spoil = [](const Site &site) {
        site.scale(site.isLayer("Conv_sum2") || site.isLayer("Conv_sum6") ? 2 : 1);
    };
    const auto report = verify();
    expectFirst(report, "wrong", "Conv_sum2", "broken");
    ASSERT_EQ(report["later_faults"].size(), 1u);
    EXPECT_EQ(report["later_faults"][0]["node"], "Conv_sum6");
}

TEST_F(Verify, TellsRoundingThatAddsUpFromAFault)
{
    const auto chainOf = [&](int length) {
        ModelBuilder model;
        model.input("x0", floats({64}));
        for (int i = 1; i <= length; ++i)
            model.node("Abs", {"x" + std::to_string(i - 1)}, {"x" + std::to_string(i)});
        save(model.output("x" + std::to_string(length)));
    };
    behaviour.spoil = [](const Site &site) { site.scale(1.009f); };
    chainOf(10);
    expectFirst(verify(), "right", "Abs_x1", "rounding");
    // 1.009 to the 11th is the first power past 1.1.
    chainOf(14);
    expectFirst(verify(), "inexact", "Abs_x11", "accumulation");
}

TEST_F(Verify, BisectsForAFaultThatHidesWhenItsInputIsBroughtBack)
{
    behaviour.spoil = [](const Site &site) {
        if (site.isLayer("Conv_sum5") &&
            std::ranges::count(site.graph.outputs, site.graph[site.id].inputs[0]) == 0)
            site.scale(-1);
    };
    expectFirst(verify(), "wrong", "Conv_sum5", "context");
}

TEST_F(Verify, BisectsOnADeviceThatCannotBringBackEveryValue)
{
    behaviour.mostOutputs = 2;
    EXPECT_THAT(verify()["parts"][0].value("obstacle", ""), HasSubstr("no room"));
    breakLayer("Conv_sum6");
    expectFirst(verify(), "wrong", "Conv_sum6", "broken");
}

TEST_F(Verify, IsUnsureOfAnErrorThatNoStepCanBeAskedAbout)
{
    behaviour.mostOutputs = 2;
    EXPECT_EQ(verify()["verdict"], "right");
    behaviour.spoil = [](const Site &site) { site.scale(site.isLayer("Conv_sum8") ? 1.05f : 1); };
    EXPECT_EQ(verify()["verdict"], "unsure");
}

TEST_F(Verify, BlamesNoLayerForAChannelThatNothingReads)
{
    behaviour.takesQdq = true;
    behaviour.spoil = [](const Site &site) {
        for (size_t i = 0; site.isLayer("Conv_sum4") && i < site.values.size(); i += 6)
            site.values[i] = 1000;
    };
    save(chain(8, true, 5).output("x8"));
    EXPECT_EQ(verify()["verdict"], "right");
    save(chain(8, true).output("x8"));
    expectFirst(verify(), "wrong", "Conv_sum4", "broken");
}

TEST_F(Verify, CatchesAFaultThatComesAndGoes)
{
    behaviour.spoil = [](const Site &site) {
        site.scale(site.isLayer("Conv_sum4") && behaviour.runs == 2 ? -1 : 1);
    };
    const auto report = verify();
    EXPECT_EQ(report["verdict"], "wrong");
    EXPECT_EQ(report["first_difference"]["cause"], "unlocated");
}

TEST_F(Verify, CatchesADeviceThatRepeatsItsFirstResults)
{
    std::vector<float> first;
    behaviour.spoil = [&](const Site &site) {
        if (site.isLayer("Conv_sum4") && first.empty())
            first.assign(site.values.begin(), site.values.end());
        else if (site.isLayer("Conv_sum4"))
            std::ranges::copy(first, site.values.begin());
    };
    expectFirst(verify(), "wrong", "Conv_sum4", "broken");
}

TEST_F(Verify, SaysWhenANodeOutgrowsFloat16)
{
    save(ModelBuilder()
             .input("x", floats({64}))
             .constant("k", scalar(14))
             .node("Mul", {"x", "k"}, {"power"})
             .node("Exp", {"power"}, {"large"})
             .node("Log", {"large"}, {"y"})
             .output("y"));
    behaviour.spoil = [](const Site &site) {
        std::ranges::replace_if(site.values, [](float x) { return x > 65504; }, INFINITY);
    };
    expectFirst(verify(), "wrong", "Exp_large", "overflow");
}

TEST_F(Verify, NeverSaysRightOfADeviceThatDidNotRun)
{
    behaviour.takesNodes = false;
    auto report = verify();
    EXPECT_EQ(report["verdict"], "untested");
    EXPECT_THAT(report["reason"], HasSubstr("takes no part"));
    EXPECT_EQ(report["partitions"][0]["steps"][0]["reason"], "not on npu: it is full");

    behaviour = {.spoil = [](const Site &) {
        if (behaviour.runs == 4)
            throw DeviceCrash("the slate has cracked");
    }};
    report = verify();
    EXPECT_EQ(report["verdict"], "untested");
    EXPECT_EQ(report["reason"], "the slate has cracked");

    EXPECT_EQ(verify("device=cpu")["verdict"], "untested");
    EXPECT_THAT(verify("device=cpu precision=fp16")["reason"], HasSubstr("no float16 arithmetic"));
}

TEST_F(Verify, RunsTheCpusNarrowLayersAgainAfterTheirTrialIsKept)
{
    behaviour.spoil = [](const Site &site) { site.scale(1.001f); };
    const auto report = verify("device=cpu precision=bf16");
    expectFirst(report, "right", "Conv_sum1", "rounding");
    EXPECT_EQ(report["narrow_layers"].size(), size_t{kLayers});
    breakLayer("Conv_sum7");
    expectFirst(verify("device=cpu precision=reduced"), "wrong", "Conv_sum7", "broken");
}

/// The layers' own errors reorder the nearly equal scores of a flat picture.
TEST_F(Verify, TakesNoTieForAFault)
{
    save(chain()
             .constant("flat", list({-1}))
             .constant("k", list({100}))
             .constant("places", Random(0).tensor({6 * 8 * 8}))
             .node("Reshape", {"x8", "flat"}, {"scores"})
             .node("TopK", {"scores", "k"}, {"best", "order"})
             .node("Gather", {"places", "order"}, {"y"})
             .output("y"));
    behaviour.spoil = [](const Site &site) {
        for (size_t i = 0; site.isLayer("Conv_sum8") && i < site.values.size(); ++i)
            site.values[i] *= 1 + 1e-5f * float(i % 64);
    };
    tools::Picture flat(8, 8);
    std::ranges::fill(flat.pixels, 200);
    tools::writePicture(folder.path() / "flat.png", flat);
    for (const char *settings : {"provider=slate", "device=cpu precision=bf16"}) {
        const auto report = verify(settings, {folder.path() / "flat.png"});
        EXPECT_EQ(report["verdict"], "right") << report.dump(1);
        EXPECT_EQ(report["reordered"], true) << settings;
    }
}

TEST_F(Verify, FollowsAModelPastANodeThatItsDataSizes)
{
    save(ModelBuilder()
             .input("x", floats({kFreeAxis}))
             .input("y", floats({1}))
             .constant("half", scalar(0.5f))
             .node("Greater", {"x", "half"}, {"high"})
             .node("Compress", {"x", "high"}, {"kept"})
             .node("Add", {"kept", "y"}, {"sum"})
             .node("Sqrt", {"sum"}, {"root"})
             .output("root"));
    const std::map<std::string, Shape> shapes{{"x", {100}}};
    EXPECT_EQ(verify("provider=slate", {}, shapes)["verdict"], "right");
    behaviour.spoil = [](const Site &site) { site.scale(site.isOf("Sqrt_root") ? 2 : 1); };
    expectFirst(verify("provider=slate", {}, shapes), "wrong", "Sqrt_root", "broken");

    const auto file = [&](const char *name, const Tensor &tensor) {
        return tools::writeTensorFile(folder.path() / name, tools::TensorFormat::Npy, tensor, name);
    };
    const auto report = verify("provider=slate", {file("x", Tensor::of<float>({3}, {0, 3, 8})),
                                                  file("y", Tensor::of<float>({1}, {1}))});
    expectFirst(report, "wrong", "Sqrt_root", "broken");
    EXPECT_EQ(report["outputs"][0]["type"], "float32[2]");
}

TEST_F(Verify, SaysWhetherDecodedResultsAgree)
{
    // The class is the colour that a picture has most of.
    save(ModelBuilder()
             .input("x", floats({1, 3, kFreeAxis, kFreeAxis}))
             .constant("gain", scalar(200))
             .node("ReduceMean", {"x"}, {"colours"}, {{"axes", Shape{2, 3}}, {"keepdims", 0}})
             .node("Mul", {"colours", "gain"}, {"logits"})
             .output("logits"));
    tools::Picture picture(32, 32);
    for (size_t i = 0; i < picture.pixels.size(); ++i)
        picture.pixels[i] = std::array{201, 200, 10}[i % 3];
    const std::vector files{folder.path() / "olive.png"};
    tools::writePicture(files[0], picture);

    auto report = verify("provider=slate decoder=classes", files, {{"x", {1, 3, 16, 24}}});
    EXPECT_EQ(report["verdict"], "right");
    EXPECT_EQ(report["input"]["types"][0], "float32[1,3,16,24]");
    EXPECT_EQ(report["results"]["agree"], true);

    behaviour.spoil = [](const Site &site) {
        if (site.graph[site.id].as<ops::Binary>())
            site.values[1] *= 1.008f;
    };
    report = verify("provider=slate decoder=classes", files);
    EXPECT_EQ(report["verdict"], "inexact");
    EXPECT_EQ(report["results"]["agree"], false);
    EXPECT_EQ(report["results"]["measures"]["top_class"]["same"], 0);
}

TEST_F(Verify, RefusesInputThatDoesNotSuit)
{
    expectFailure(1, "verify m.onnx missing.png --device gpu", {"missing.png"});
    expectFailure(1, "verify m.onnx a.png b.png", {"one picture"});
    expectFailure(1, "verify m.onnx --provider qnn --device gpu", {"qnn is for the device npu"});
    save(ModelBuilder().input("x", floats({4})).node("Abs", {"x"}, {"y"}).output("y"));
    expectFailure(1, "verify m.onnx a.png", {"takes no picture", ".npy"});
}

TEST_F(Verify, ExitsWithTheVerdictOnAVendorsRuntime)
{
    REQUIRE_LIBRARY("ONNXINFER_TEST_RUNTIME");
    const auto expectVerdict = [&](const char *fault, int status, Words words) {
        const SetVariable injected("ONNXINFER_TEST_FAULT", fault);
        const Outcome outcome = onnxinfer("verify m.onnx --scale 1/255 --provider vsinpu "
                                          "--runtime-library " +
                                          standIn("vsinpu"));
        EXPECT_EQ(outcome.status, status) << fault << outcome.errors;
        expectWords(outcome.output, words);
    };
    expectVerdict("", 0, {"RIGHT: the provider vsinpu", "16  on the npu", "libvsinpu.so"});
    expectVerdict("zeros 1", 3, {"WRONG", "It is broken"});
    expectVerdict("crash 2", 5, {"UNTESTED", "crashed"});
    expectVerdict("declines 0", 5, {"UNTESTED", "left it all to ONNX Runtime's CPU"});
}

} // namespace
} // namespace onnxinfer::test
