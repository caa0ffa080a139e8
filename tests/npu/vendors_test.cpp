// Each vendor gets what its own source says that it takes. The stand-ins refuse anything else.
#include "engine/onnx/model.h"
#include "engine/onnx/source.h"
#include "engine/onnx/tensor_proto.h"
#include "tests/engine/cases.h"
#include "tests/npu/runtimes.h"
#include "tests/tools/command.h"

#include <fmt/core.h>
#include <gmock/gmock.h>

namespace onnxinfer::test {
namespace {

using namespace testing;

/// Pairs of one kind, around whatever is added to its model.
struct QuantisedNetwork {
    /// Of `from`, which has `size` to either side of zero.
    std::string pair(const std::string &from, float size)
    {
        const float steps = element == DataType::UInt16 ? UINT16_MAX : UINT8_MAX;
        const std::vector<std::string> coding{from + "_scale", from + "_zero"};
        model.constant(coding[0], scalar(2 * size / steps))
            .constant(coding[1], scalar(float(zero)).as(element))
            .node("QuantizeLinear", {from, coding[0], coding[1]}, {from + "_q"})
            .node("DequantizeLinear", {from + "_q", coding[0], coding[1]}, {from + "_dq"});
        return from + "_dq";
    }

    std::string conv(const std::string &from, const std::string &to, int64_t inputs)
    {
        const Shape each = isPerFilter ? Shape{8} : Shape{};
        model.constant(to + "_w", random.tensor({8, inputs, 3, 3}, -127, 127).as(DataType::Int8))
            .constant(to + "_ws", random.tensor(each, 0.0015f, 0.0025f))
            .constant(to + "_b", random.tensor({8}, -0.2f, 0.2f))
            .node("DequantizeLinear", {to + "_w", to + "_ws"}, {to + "_wd"}, {{"axis", 0}})
            .node("Conv", {from, to + "_wd", to + "_b"}, {to}, {{"pads", Shape{1, 1, 1, 1}}});
        return to;
    }

    void save(const std::filesystem::path &file) &&
    {
        model.input("x", floats({1, 3, 16, 16}))
            .constant("twice", Tensor::of<float>({4}, {1, 1, 2, 2}))
            .constant("factor", scalar(0.75f));
        model.node("Relu", {conv(pair("x", 1), "a", 3)}, {"positive"});
        const std::string first = pair("positive", 2);
        model.node("Add", {first, pair(conv(first, "b", 8), 2.5f)}, {"sum"});
        model.node("Mul", {pair("sum", 3), "factor"}, {"less"});
        model.node("Resize", {pair("less", 2.6f), "", "twice"}, {"large"});
        model.output(pair(conv(pair("large", 2.6f), "c", 8), 4)).save(file);
    }

    DataType element;
    int zero;
    bool isPerFilter = true;
    ModelBuilder model{21};
    Random random{0};
};

class Vendors : public Command {
protected:
    void SetUp() override { REQUIRE_LIBRARY("ONNXINFER_TEST_RUNTIME"); }

    std::filesystem::path file() const { return folder.path() / "m.onnx"; }

    static std::string on(const std::string &provider, const std::string &library,
                          const std::string &options = "")
    {
        return fmt::format(" --provider {} --runtime-library '{}' --provider-options '{}'",
                           provider, library, options + "restarts=0");
    }

    /// Its results must be those of the reference kernels. Returns the warnings.
    std::string expectRight(const std::string &flags, double tolerance) const
    {
        const OnnxModel model(file());
        const Tensors inputs{Random(1).tensor(model.inputs()[0].type.shape)};
        folder.write("x.pb", importer::serialiseTensor(inputs[0], "x"));
        const Outcome outcome =
            onnxinfer("run m.onnx x.pb --out o --format pb --no-fallback" + flags);
        EXPECT_EQ(outcome.status, 0) << outcome.errors;
        if (outcome.status == 0) {
            EXPECT_EQ(difference(Tensors{importer::parseTensor(read("o/output_0.pb"), {})},
                                 runOnReference(model, inputs), {0, tolerance}),
                      "");
        }
        return outcome.errors;
    }

    /// How often the one partition has each operator. Its folder of results is made too.
    std::map<std::string, int> exported(const std::string &provider) const
    {
        const std::string listed = onnxinfer("export m.onnx --out e --provider " + provider).output;
        EXPECT_EQ(std::ranges::count(listed, '\n'), 1);
        const std::filesystem::path stem = folder.path() / listed.substr(0, listed.find(".onnx"));
        create_directory(stem);
        const OnnxModel model(stem.string() + ".onnx");
        std::map<std::string, int> counts;
        for (const importer::SourceNode &node : model.source().graph.nodes) {
            ++counts[node.type];
            for (const std::string &input : node.inputs) {
                const auto constant = model.source().graph.initializers.find(input);
                if (constant != model.source().graph.initializers.end() &&
                    constant->second.rank() == 4)
                    ++counts[fmt::format("{} filters", toString(constant->second.element()))];
            }
        }
        return counts;
    }

    /// A block of a vision transformer, and a mean of its tokens.
    void saveTransformer() const
    {
        Random random(0);
        ModelBuilder model(20);
        const auto linear = [&](const std::string &from, const std::string &to) {
            model.constant(to + "_w", random.tensor({16, 16}, -0.3f, 0.3f))
                .node("MatMul", {from, to + "_w"}, {to});
        };
        model.input("x", floats({1, 3, 32, 32}))
            .constant("patches", random.tensor({16, 3, 8, 8}, -0.1f, 0.1f))
            .constant("tokens", list({1, 16, 16}))
            .constant("gains", random.tensor({16}))
            .constant("shifts", random.tensor({16}))
            .constant("across", list({1}))
            .node("Conv", {"x", "patches"}, {"grid"}, {{"strides", Shape{8, 8}}})
            .node("Reshape", {"grid", "tokens"}, {"columns"})
            .node("Transpose", {"columns"}, {"t"}, {{"perm", Shape{0, 2, 1}}})
            .node("LayerNormalization", {"t", "gains", "shifts"}, {"n"});
        for (const char *role : {"q", "k", "v"})
            linear("n", role);
        model.node("Transpose", {"k"}, {"kt"}, {{"perm", Shape{0, 2, 1}}})
            .node("MatMul", {"q", "kt"}, {"scores"})
            .node("Softmax", {"scores"}, {"shares"})
            .node("MatMul", {"shares", "v"}, {"attended"})
            .node("Sub", {"t", "attended"}, {"rest"})
            .node("LayerNormalization", {"rest", "gains"}, {"again"});
        linear("again", "hidden");
        model.node("Gelu", {"hidden"}, {"active"})
            .node("ReduceMean", {"active", "across"}, {"y"})
            .output("y")
            .save(file());
    }

    /// As YOLO has them: three layers, and a head that joins distributions with scores.
    void saveSiluNetworkWithHead() const
    {
        Random random(0);
        ModelBuilder model(13);
        const auto conv = [&](const std::string &from, const std::string &to, int64_t inputs) {
            model.constant(to + "_w", random.tensor({16, inputs, 3, 3}, -0.2f, 0.2f))
                .node("Conv", {from, to + "_w"}, {to}, {{"pads", Shape{1, 1, 1, 1}}});
            return to;
        };
        const auto silu = [&](const std::string &x) {
            model.node("Sigmoid", {x}, {x + "_gate"}).node("Mul", {x, x + "_gate"}, {x + "_silu"});
            return x + "_silu";
        };
        model.input("x", floats({1, 3, 32, 32}));
        conv(silu(conv(silu(conv("x", "a", 3)), "b", 16)), "c", 16);
        model.node("Split", {"c"}, {"bins", "logits"}, {{"axis", 1}})
            .node("Softmax", {"bins"}, {"shares"}, {{"axis", 1}})
            .node("Sigmoid", {"logits"}, {"scores"})
            .node("Concat", {"shares", "scores"}, {"y"}, {{"axis", 1}})
            .output("y")
            .save(file());
    }

    SetVariable calls{"ONNXINFER_TEST_CALLS", folder.path() / "calls"};
    SetVariable cache{"XDG_CACHE_HOME", folder.path()};
};

/// Runtimes break a tie in rounding either way, and the next layers spread that.
constexpr double kFewBytes = 0.1;

TEST_F(Vendors, TensorRtGetsSymmetricInt8AndHasCudaBehindIt)
{
    QuantisedNetwork{DataType::Int8, 0}.save(file());
    EXPECT_EQ(expectRight(on("tensorrt", standIn("vsinpu")) + " --device-index 2", kFewBytes), "");
    EXPECT_THAT(read("calls"),
                EndsWith("TensorRT device_id=2 trt_int8_enable=1\nCUDA device_id=2\n"));
    EXPECT_THAT(exported("tensorrt"),
                AllOf(Contains(Pair("int8 filters", 3)), Not(Contains(testing::Key("Round")))));
}

TEST_F(Vendors, TensorRtComputesWhatHasZeroPointsInFloatsAndSaysSo)
{
    QuantisedNetwork{DataType::UInt8, 100}.save(file());
    const std::string warnings = expectRight(on("tensorrt", standIn("vsinpu")), kFewBytes);
    EXPECT_EQ(std::ranges::count(warnings, '\n'), 1);
    for (const std::string &said : {warnings, onnxinfer("check m.onnx --provider tensorrt").errors})
        expectWords(said, {"in floats", "onnxinfer quantize --provider tensorrt"});
    EXPECT_THAT(read("calls"), Not(HasSubstr("trt_int8_enable")));
}

TEST_F(Vendors, CudaGetsNoBiasOf32Bits)
{
    QuantisedNetwork{DataType::UInt8, 100}.save(file());
    EXPECT_EQ(expectRight(on("cuda", standIn("vsinpu")), kFewBytes), "");
}

TEST_F(Vendors, TidlGetsATransformerInItsPatternsWithShapesAndNoRewrites)
{
    saveTransformer();
    const auto counts = exported("tidl");
    EXPECT_THAT(counts, IsSupersetOf({Pair("Pow", 2), Pair("ReduceMean", 4), Pair("Erf", 1)}));
    EXPECT_THAT(Json::parse(succeed("check m.onnx --json --provider tidl"))["partitions"],
                SizeIs(1));
    EXPECT_EQ(expectRight(on("tidl", standIn("tidl"), "artifacts_folder=e,"), 1e-5), "");
    expectFailure(1,
                  "run m.onnx --out o --no-fallback" +
                      on("tidl", standIn("tidl"), "artifacts_folder=e,optimization-level=99,"),
                  {"compiled with ORT_DISABLE_ALL"});
}

TEST_F(Vendors, TidlGetsSmallPoolsAndSlicesWithoutStrides)
{
    ModelBuilder()
        .input("x", floats({1, 4, 12, 10}))
        .constant("starts", list({1, 1}))
        .constant("ends", list({3, 11}))
        .constant("axes", list({1, 2}))
        .constant("steps", list({1, 2}))
        .node("MaxPool", {"x"}, {"wide"}, {{"kernel_shape", Shape{9, 9}}, {"pads", Shape(4, 4)}})
        .node("Slice", {"wide", "starts", "ends", "axes", "steps"}, {"part"})
        .node("Softmax", {"part"}, {"y"}, {{"axis", 1}})
        .output("y")
        .save(file());
    EXPECT_THAT(exported("tidl"), Contains(Pair("MaxPool", 4)));
    EXPECT_EQ(expectRight(on("tidl", standIn("tidl"), "artifacts_folder=e,"), 1e-6), "");
}

TEST_F(Vendors, AnExportOfAnEarlierReleaseIsRefusedWithTheStepToTake)
{
    saveTransformer();
    // The name that it had while LayerNorm was written in another form.
    create_directories(folder.path() / "e/partition-4b82ae0fca46");
    folder.write("e/partition-4b82ae0fca46.onnx",
                 "its nodes were numbered after ONNX Runtime's rewrites");
    folder.write("e/partition-4b82ae0fca46/net.bin", "compiled");
    const std::string flags = on("tidl", standIn("tidl"), "artifacts_folder=e,");
    expectFailure(1, "run m.onnx --out o --no-fallback" + flags,
                  {"earlier release", "onnxinfer export MODEL --provider tidl --out e"});
    exported("tidl");
    EXPECT_EQ(expectRight(flags, 1e-5), "");
}

TEST_F(Vendors, NxpsOlderRuntimeGetsQLinearConvByEitherName)
{
    QuantisedNetwork{DataType::UInt8, 100, false}.save(file());
    for (const char *provider : {"vsinpu", "vsinpu-legacy"})
        EXPECT_EQ(expectRight(on(provider, standIn("vsinpu-old")), kFewBytes), "");
    EXPECT_THAT(exported("vsinpu-legacy"),
                AllOf(Contains(Pair("QLinearConv", 3)), Not(Contains(testing::Key("Conv")))));

    QuantisedNetwork{DataType::UInt8, 100}.save(file());
    expectWords(onnxinfer("check m.onnx --provider vsinpu-legacy").output,
                {"only one scale for all filters", "quantize --provider vsinpu-legacy"});
}

TEST_F(Vendors, QnnIsGivenABackEndThatEveryVersionUnderstands)
{
    QuantisedNetwork{DataType::UInt8, 100}.save(file());
    EXPECT_EQ(expectRight(on("qnn", standIn("vsinpu")), kFewBytes), "");
    EXPECT_THAT(read("calls"), EndsWith("QNN backend_path=libQnnHtp.so\n"));
    // Later versions refuse to have both.
    onnxinfer("run m.onnx --out o" + on("qnn", standIn("vsinpu"), "backend_type=gpu,"));
    EXPECT_THAT(read("calls"), EndsWith("QNN backend_type=gpu\n"));
}

TEST_F(Vendors, QualcommsEmulatorRuns16BitsAsAChipWithoutFloatsAndCachesWithNoTemporaryFolder)
{
    REQUIRE_LIBRARY("ONNXINFER_TEST_QNN");
    const SetVariable nowhere("TMPDIR", folder.path() / "missing");
    const std::string flags =
        on("qnn", realRuntime(),
           "soc_model=35,htp_arch=68,plugin=" + variable("ONNXINFER_TEST_QNN") + ",");
    for (const bool isPerFilter : {false, true}) {
        QuantisedNetwork{DataType::UInt16, 30000, isPerFilter}.save(file());
        EXPECT_EQ(expectRight(flags, 0.005), "");
    }
    EXPECT_THAT(exported("qnn"), Contains(Pair("int8 filters", 3)));
    const std::filesystem::directory_iterator cached(folder.path() / "gst-onnxinfer/providers/qnn");
    EXPECT_EQ(std::distance(begin(cached), end(cached)), 2);
}

TEST_F(Vendors, QualcommsEmulatorRunsWhatQuantizeWritesAsAChipWithoutFloats)
{
    REQUIRE_LIBRARY("ONNXINFER_TEST_QNN");
    REQUIRE_TEST_DATA(pictures, "truth/coco/calibration");
    saveSiluNetworkWithHead();
    const std::string flags =
        on("qnn", realRuntime(),
           "soc_model=35,htp_arch=68,plugin=" + variable("ONNXINFER_TEST_QNN") + ",");
    expectFailure(1, "run m.onnx --out o --no-fallback" + flags,
                  {"without float16", "quantize --provider qnn", "soc_model=57,htp_arch=75"});

    const Json report =
        Json::parse(onnxinfer(fmt::format("quantize m.onnx '{}' --out q.onnx --provider qnn --json",
                                          pictures.string()))
                        .output);
    EXPECT_EQ(report["integer_layers"], 3);
    std::filesystem::rename(folder.path() / "q.onnx", file());
    EXPECT_THAT(exported("qnn"), AllOf(Contains(Pair("int8 filters", 3)), Contains(Pair("Mul", 2)),
                                       Not(Contains(testing::Key("Softmax")))));
    EXPECT_EQ(expectRight(flags, 0.02), "");

    const std::string check = "check m.onnx --provider qnn";
    expectWords(onnxinfer(check).output, {"it computes in floats", "enable_htp_fp16_precision=1"});
    EXPECT_THAT(Json::parse(onnxinfer(check + " --json --provider-options "
                                              "enable_htp_fp16_precision=1")
                                .output)["partitions"],
                SizeIs(1));
}

TEST_F(Vendors, IntelsPluginNeverRunsOnAnotherDeviceThanWasAskedFor)
{
    saveTransformer();
    for (const std::string &flags : {on("openvino", standIn("vsinpu"), "plugin=intel.so,"),
                                     on("./intel.so", standIn("vsinpu"))}) {
        {
            const SetVariable devices("ONNXINFER_TEST_DEVICES", "CPU GPU");
            expectFailure(1, "run m.onnx --out o --no-fallback" + flags,
                          {"finds no NPU", "CPU or GPU", "after May 2026"});
        }
        const SetVariable devices("ONNXINFER_TEST_DEVICES", "AUTO/NPU CPU NPU");
        EXPECT_EQ(expectRight(flags, 1e-5), "");
        EXPECT_THAT(read("calls"), EndsWith("device NPU\n"));
    }
    const SetVariable devices("ONNXINFER_TEST_DEVICES", "CPU GPU.0 GPU.1 NPU");
    for (const auto &[asked, given] :
         {std::pair{"GPU", "GPU.0"}, {"GPU.1", "GPU.1"}, {"CPU", "CPU"}}) {
        expectRight(on("openvino", standIn("vsinpu"),
                       fmt::format("plugin=intel.so,device_type={},", asked)),
                    1e-5);
        EXPECT_THAT(read("calls"), EndsWith(fmt::format("device {}\n", given)));
    }
}

TEST_F(Vendors, APluginThatOffersOnlyTheCpuIsPointedOut)
{
    saveTransformer();
    const SetVariable devices("ONNXINFER_TEST_DEVICES", "unnamed");
    expectWords(expectRight(on("./vendor.so", standIn("vsinpu")), 1e-5), {"lists as the CPU"});
    EXPECT_EQ(expectRight(on("./vendor.so", standIn("vsinpu"), "device_type=CPU,"), 1e-5), "");
}

} // namespace
} // namespace onnxinfer::test
