// What is refused and in which words, and the meanings that ONNX's backend suite leaves untested.
#include "tests/engine/harness.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

namespace onnxinfer::test {
namespace {

using namespace std::string_literals;
using Attributes = std::vector<ModelBuilder::Attribute>;
/// Before any run.
void expectRefused(const ModelBuilder &model, Words words)
{
    expectWords(refusal([&] { const Plan plan(optimised(*load(model)), cpuOnly()); }), words);
}

void expectFileRefused(const std::filesystem::path &file, Words words)
{
    expectWords(refusal([&] { const OnnxModel model(file); }), words);
}

/// y = TYPE(x, constants...), as the node "TYPE_y".
ModelBuilder oneNode(const std::string &type, const Shape &shape, const Tensors &constants = {},
                     const Attributes &attributes = {}, int opset = 13)
{
    ModelBuilder model(opset);
    std::vector<std::string> inputs{"x"};
    for (const Tensor &value : constants)
        model.constant(inputs.emplace_back(fmt::format("k{}", inputs.size())), value);
    model.input("x", floats(shape)).node(type, inputs, {"y"}, attributes).output("y");
    return model;
}

Tensor zeros(const Shape &shape)
{
    return Tensor(floats(shape));
}

Tensor values(const Shape &shape, const std::vector<float> &elements)
{
    return Tensor::of(shape, elements);
}

/// On the reference kernels and on the CPU.
std::string differenceOf(const ModelBuilder &builder, const Tensor &input, const Tensor &expected)
{
    const auto model = load(builder);
    const Tensors inputs{input};
    const Graph plain = model->toGraph(typesOf(inputs), Layout::Model);
    const std::string how = difference(evaluate(plain, inputs), {&expected, 1}, {1e-5, 1e-6});
    return how.empty() ? difference(runOnCpu(*model, inputs), {&expected, 1}, {1e-5, 1e-6}) : how;
}

TEST(BrokenFiles, AreNamedForWhatTheyAre)
{
    const ScratchFolder folder;
    const auto expect = [&](const std::string &contents, std::string_view cause) {
        expectFileRefused(folder.write("net.onnx", contents), {"net.onnx", cause});
    };
    expect("", "is empty");
    expect("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 9\n", "git lfs pull");
    expect("\n<!DOCTYPE html>\n<html><body>Sign in</body></html>", "HTML page");
    expect("PK\x03\x04\0\0archive/data.pkl"s, "zip archive");
    expect("\x1f\x8b\x08\0"s, "gzip");
    expect("\x1c\0\0\0TFL3\x14\0"s, "TensorFlow Lite");
    expect("\x40\0\0\0\0\0\0\0{\"weight\":{}}"s, "safetensors");
    expect("person\nbicycle\ncar\n", "not an ONNX model");
}

TEST(BrokenFiles, AMissingFileOrAFolderIsAFileError)
{
    const ScratchFolder folder;
    expectFileRefused(folder.path() / "absent.onnx", {"absent.onnx", "no such file"});
    expectFileRefused(folder.path(), {"is a folder"});
    EXPECT_THROW(const OnnxModel model(folder.path() / "absent.onnx"), FileError);
}

TEST(BrokenFiles, ACutAnywhereIsCalledTruncation)
{
    const ScratchFolder folder;
    const std::string whole = oneNode("Add", {2}, {zeros({2})}).serialise();
    for (size_t size = 1; size < whole.size(); ++size)
        expectFileRefused(folder.write(std::to_string(size), whole.substr(0, size)), {"truncated"});
}

TEST(BrokenFiles, AnyDamagedByteGivesARunOrAnError)
{
    ModelBuilder builder;
    builder.input("x", floats({1, 2, 4, 4})).constant("w", zeros({2, 1, 2, 2}));
    builder.node("Conv", {"x", "w"}, {"a"}, {{"group", 2}, {"pads", Shape{1, 1, 0, 0}}});
    builder.node("MaxPool", {"a"}, {"b"},
                 {{"kernel_shape", Shape{2, 2}}, {"strides", Shape{2, 2}}});
    builder.node("Transpose", {"b"}, {"c"}, {{"perm", Shape{0, 2, 3, 1}}});
    builder.node("Concat", {"c", "c"}, {"y"}, {{"axis", 1}}).output("y");
    const std::string whole = builder.serialise();

    const ScratchFolder folder;
    int runs = 0;
    for (size_t i = 0; i < whole.size() * 3; ++i) {
        std::string damaged = whole;
        damaged[i / 3] = std::array<char, 3>{0, 3, 9}[i % 3];
        try {
            const OnnxModel model(folder.write(std::to_string(i), damaged));
            const std::vector<TensorType> types = typesOf(model.inputs());
            runOnCpu(model, Tensors(types.begin(), types.end()));
            ++runs;
        } catch (const Error &error) {
            EXPECT_STRNE(error.what(), "");
        }
    }
    EXPECT_GT(runs, 0);
}

TEST(BrokenGraphs, UnknownOperatorsAreNamedWithTheirNodes)
{
    expectRefused(oneNode("Frobnicate", {2}), {"operator Frobnicate", "'Frobnicate_y'"});
    expectRefused(oneNode("com.example:Relu", {2}), {"com.example.Relu", "not supported"});
}

TEST(BrokenGraphs, ACycleIsNamed)
{
    ModelBuilder model;
    model.input("x", floats({2})).output("y");
    model.node("Add", {"x", "back"}, {"y"}).node("Relu", {"y"}, {"back"});
    expectRefused(model, {"cycle", "'Add_y'", "'Relu_back'"});
}

TEST(BrokenGraphs, EveryProblemIsListedAtOnce)
{
    ModelBuilder model;
    model.input("x", floats({2})).output("y").output("nowhere");
    model.node("Add", {"x", "ghost"}, {"a"}).node("Frobnicate", {"a"}, {"y"});
    model.node("Relu", {"x"}, {"a"});
    expectRefused(model, {"4 problems", "'Add_a' (Add) reads 'ghost', which nothing produces",
                          "the output 'nowhere'", "'a' is defined twice", "Frobnicate"});
}

TEST(BrokenGraphs, OnlyTheFirstOfAChainOfProblemsIsReported)
{
    ModelBuilder model = oneNode("Add", {2}, {zeros({3})});
    model.node("Relu", {"y"}, {"after"}).output("after");
    model.node("Softmax", {"x"}, {"beside"}, {{"axis", 4}}).output("beside");
    expectRefused(model, {"2 problems", "'Add_y'", "'Softmax_beside'"});
}

TEST(BrokenGraphs, AGraphNeedsAnOutput)
{
    expectRefused(ModelBuilder().input("x", floats({2})), {"no outputs"});
}

TEST(BrokenGraphs, AnOutputOfAnotherTypeThanDeclaredIsNotConverted)
{
    ModelBuilder model;
    model.input("x", floats({2})).node("Sigmoid", {"x"}, {"y"}).output("y", DataType::Int64);
    expectRefused(model, {"output 'y'", "int64", "float32"});
}

TEST(BrokenWeights, AShortInitializerGivesBothSizes)
{
    ModelBuilder model;
    model.rawConstant("table", floats({100}), std::string(64, '\0')).output("table");
    expectRefused(model, {"'table'", "400 bytes", "64 are stored"});
}

TEST(BrokenWeights, AnImpossibleShapeIsRefusedBeforeAnyAllocation)
{
    constexpr int64_t huge = int64_t{1} << 40;
    expectRefused(ModelBuilder().rawConstant("k", floats({huge, huge}), "").output("k"),
                  {"'k'", "more elements than any memory"});
    expectRefused(ModelBuilder().rawConstant("k", floats({-4}), "").output("k"),
                  {"'k'", "negative length"});
}

class ExternalData : public testing::Test {
protected:
    ExternalData()
    {
        create_directories(folder.path() / "model");
        const std::string oneAndTwo = "skip\0\0\x80\x3f\0\0\0\x40"s;
        for (const char *name : {"model/inside.bin", "outside.bin", "model-beside.bin"})
            folder.write(name, oneAndTwo);
    }

    std::filesystem::path modelReading(const std::string &location, size_t offset = 4) const
    {
        return ModelBuilder()
            .externalConstant("weights", floats({2}), location, offset)
            .output("weights")
            .save(folder.path() / "model/net.onnx");
    }

    ScratchFolder folder;
};

TEST_F(ExternalData, IsReadFromBesideTheModel)
{
    const OnnxModel model(modelReading("inside.bin"));
    EXPECT_EQ(difference(runOnCpu(model, {}), Tensors{values({2}, {1, 2})}), "");
}

TEST_F(ExternalData, IsNeverReadFromOutsideTheModelsFolder)
{
    create_symlink(folder.path() / "outside.bin", folder.path() / "model/link.bin");
    for (const std::string &location : {"../outside.bin"s, "../model-beside.bin"s, "link.bin"s,
                                        (folder.path() / "outside.bin").string()})
        expectFileRefused(modelReading(location), {"'weights'", location, "outside the model's"});
}

TEST_F(ExternalData, MissingOrShortIsNamed)
{
    expectFileRefused(modelReading("absent.bin"), {"absent.bin", "missing"});
    expectFileRefused(modelReading("inside.bin", 8), {"inside.bin", "truncated"});
}

TEST(BrokenNodes, MismatchedShapesAreGivenWithTheNode)
{
    expectRefused(oneNode("Conv", {1, 32, 8, 8}, {zeros({4, 1, 3, 3})}),
                  {"'Conv_y'", "has 32 channels", "weights take 1"});
    expectRefused(oneNode("Conv", {1, 1, 2, 2}, {zeros({4, 1, 3, 3})}), {"spans 3", "only 2"});
    expectRefused(oneNode("Conv", {1, 1, 8, 8}, {zeros({4, 1, 3, 3}), zeros({5})}),
                  {"4 filters", "bias is [5]"});
    expectRefused(oneNode("Add", {2, 3}, {zeros({2, 4})}), {"'Add_y'", "[2,3]", "[2,4]"});
    expectRefused(oneNode("MatMul", {2, 3}, {zeros({4, 5})}), {"'MatMul_y'", "rows of 3", "4"});
    expectRefused(oneNode("Concat", {2, 3}, {zeros({3, 3})}, {{"axis", 1}}), {"[2,3]", "[3,3]"});
    expectRefused(oneNode("Reshape", {6, 60}, {list({5, 50})}), {"'Reshape_y'", "360", "250"});
    expectRefused(oneNode("Squeeze", {2, 3}, {list({1})}), {"axis 1 of [2,3]"});
    expectRefused(oneNode("Add", {2}, {list({1, 2})}), {"float32 and int64"});
}

TEST(BrokenNodes, BadSettingsAreNamed)
{
    const Shape image{1, 1, 8, 8};
    expectRefused(oneNode("Conv", image, {zeros({1, 1, 3, 3})}, {{"strides", Shape{0, 1}}}),
                  {"'Conv_y'", "stride is 0"});
    expectRefused(oneNode("Conv", image, {zeros({1, 1, 3, 3})}, {{"group", 0}}), {"0 groups"});
    expectRefused(oneNode("Conv", image), {"lacks its input number 2"});
    expectRefused(oneNode("MaxPool", image), {"lacks the attribute 'kernel_shape'"});
    expectRefused(oneNode("LeakyRelu", image, {}, {{"alpha", "big"}}), {"'alpha'", "wrong type"});
    expectRefused(oneNode("Transpose", image, {}, {{"perm", Shape{0, 1, 1, 2}}}), {"axis 1 twice"});
    expectRefused(oneNode("Slice", {4}, {list({0}), list({4}), list({0}), list({0})}),
                  {"step is 0"});
    expectRefused(oneNode("Pad", {4}, {list({1, 1})}, {{"mode", "mirror"}}), {"mode 'mirror'"});
}

TEST(BrokenNodes, HugeTensorsAreRefusedByTheLimit)
{
    const Tensor terabyte = list({1 << 19, 1 << 19});
    ModelBuilder filled;
    filled.constant("shape", terabyte).node("ConstantOfShape", {"shape"}, {"y"}).output("y");
    expectRefused(filled, {"'ConstantOfShape_y'", "1048576 MiB", "the limit"});
    expectRefused(oneNode("Expand", {1}, {terabyte}), {"'Expand_y'", "the limit"});
    expectRefused(oneNode("Tile", {1, 1}, {terabyte}), {"'Tile_y'", "the limit"});
    expectRefused(oneNode("Relu", {1 << 19, 1 << 19}), {"input 'x'", "the limit"});
}

TEST(BrokenNodes, FixedIndicesOutOfRangeAreRefusedBeforeARun)
{
    for (const Shape &indices : {Shape{3}, Shape{0, 3}, Shape{-4, 0}})
        expectRefused(oneNode("Gather", {3}, {list(indices)}), {"'Gather_y'", "outside an axis"});
}

TEST(BrokenNodes, AComputedIndexOutOfRangeEndsTheRun)
{
    ModelBuilder model;
    model.input("i", {DataType::Int64, {2}}).constant("table", zeros({3}));
    model.node("Gather", {"table", "i"}, {"y"}).output("y");
    expectWords(refusal([&] { runOnCpu(*load(model), Tensors{list({0, 7})}); }),
                {"'Gather_y'", "index 7"});
}

TEST(BrokenNodes, ASplitNeedsOnePartForEachOutput)
{
    expectRefused(oneNode("Split", {6}, {list({2, 4})}), {"'Split_y'", "2 parts", "1 output"});
}

TEST(BrokenNodes, BatchNormThatReturnsItsStatisticsIsTraining)
{
    ModelBuilder model(9);
    model.input("x", floats({2, 3})).constant("k", zeros({3})).output("y");
    model.node("BatchNormalization", {"x", "k", "k", "k", "k"}, {"y", "m", "v", "sm", "sv"});
    expectRefused(model, {"training mode"});
}

TEST(BrokenNodes, IntegersAreNotScaledByATruncatedFactor)
{
    ModelBuilder model;
    model.input("x", {DataType::Int32, {2, 2}}).output("y", DataType::Int32);
    expectRefused(model.node("Gemm", {"x", "x"}, {"y"}, {{"alpha", 0.5f}}), {"'Gemm_y'", "0.5"});
}

TEST(Importer, NodesMayComeInAnyOrderAndUnreadOnesMayBeUnknown)
{
    ModelBuilder model;
    model.input("x", floats({2})).output("y").node("Frobnicate", {"x"}, {"unread"});
    model.node("Neg", {"a"}, {"y"}).node("Relu", {"x"}, {"a"});
    EXPECT_EQ(differenceOf(model, values({2}, {3, -3}), values({2}, {-3, 0})), "");
}

TEST(Importer, ANewerOpsetRunsWithOneWarning)
{
    EXPECT_TRUE(load(oneNode("Relu", {2}))->warnings().empty());
    const auto warnings = load(oneNode("Relu", {2}, {}, {}, 99))->warnings();
    ASSERT_EQ(warnings.size(), 1u);
    expectWords(warnings[0], {"opset 99"});
}

TEST(Importer, ADeepGraphNeedsNoDeepStack)
{
    constexpr int depth = 20'001;
    ModelBuilder model;
    model.input("0", floats({1})).output(std::to_string(depth));
    for (int i = depth; i > 0; --i)
        model.node("Neg", {std::to_string(i - 1)}, {std::to_string(i)});
    EXPECT_EQ(differenceOf(model, values({1}, {2}), values({1}, {-2})), "");
}

TEST(Importer, EmptyTensorsFlowThrough)
{
    ModelBuilder model;
    model.input("x", floats({kFreeAxis, 2})).constant("k", values({1, 2}, {1, 2})).output("y");
    model.node("Relu", {"x"}, {"a"}).node("Concat", {"a", "k", "x"}, {"y"}, {{"axis", 0}});
    EXPECT_EQ(differenceOf(model, zeros({0, 2}), values({1, 2}, {1, 2})), "");
}

TEST(Importer, ReductionsSkipOverKeptAxes)
{
    const Tensor cube = values({2, 2, 2}, {1, 2, 3, 4, 5, 6, 7, 8});
    const Attributes ends{{"axes", Shape{0, 2}}, {"keepdims", 0}};
    EXPECT_EQ(differenceOf(oneNode("ReduceProd", cube.shape(), {}, ends), cube,
                           values({2}, {1 * 2 * 5 * 6, 3 * 4 * 7 * 8})),
              "");
}

TEST(Importer, SoftmaxJoinsTheLaterAxesBeforeOpset13)
{
    const Shape shape{1, 2, 2};
    EXPECT_EQ(differenceOf(oneNode("Softmax", shape, {}, {{"axis", 1}}, 12), zeros(shape),
                           values(shape, {0.25f, 0.25f, 0.25f, 0.25f})),
              "");
    EXPECT_EQ(differenceOf(oneNode("Softmax", shape, {}, {{"axis", 1}}, 13), zeros(shape),
                           values(shape, {0.5f, 0.5f, 0.5f, 0.5f})),
              "");
}

TEST(Importer, DropoutsMaskHasTheInputsTypeBeforeOpset10)
{
    ModelBuilder model(7);
    model.input("x", floats({2})).output("y");
    model.node("Dropout", {"x"}, {"a", "mask"}).node("Mul", {"a", "mask"}, {"y"});
    EXPECT_EQ(differenceOf(model, values({2}, {3, 4}), values({2}, {3, 4})), "");
}

TEST(Importer, AnAverageCountsPaddingButNotTheOverhangOfCeilMode)
{
    const Attributes settings{{"kernel_shape", Shape{3}},
                              {"strides", Shape{2}},
                              {"pads", Shape{1, 1}},
                              {"count_include_pad", 1},
                              {"ceil_mode", 1}};
    EXPECT_EQ(differenceOf(oneNode("AveragePool", {1, 1, 4}, {}, settings),
                           values({1, 1, 4}, {6, 6, 6, 6}), values({1, 1, 3}, {4, 6, 3})),
              "");
}

TEST(Importer, ExperimentalOperatorsKeepTheirMeaning)
{
    const Tensor picture = values({1, 2, 2, 2}, {1, 2, 3, 4, 5, 6, 7, 8});
    const auto differenceFor = [&](const char *type, const Attributes &settings, const Tensor &y) {
        ModelBuilder model(7);
        model.input("x", picture.type()).node(type, {"x"}, {"y"}, settings).output("y");
        return differenceOf(model, picture, y);
    };
    EXPECT_EQ(differenceFor("Affine", {{"alpha", 2.0f}, {"beta", -1.0f}},
                            values({1, 2, 2, 2}, {1, 3, 5, 7, 9, 11, 13, 15})),
              "");
    EXPECT_EQ(differenceFor("ImageScaler", {{"scale", 2.0f}, {"bias", std::vector{0.0f, -10.0f}}},
                            values({1, 2, 2, 2}, {2, 4, 6, 8, 0, 2, 4, 6})),
              "");
    EXPECT_EQ(differenceFor("Crop", {{"border", Shape{1, 0, 0, 1}}}, values({1, 2, 1, 1}, {2, 6})),
              "");
}

TEST(Importer, GruUnitStepsOnlyTheSequencesThatHaveNotEnded)
{
    const Tensors constants{values({1, 2, 3}, {9, 0, 100, 9, 0, 100}),
                            Tensor::of<int32_t>({2}, {3, 2}), Tensor::of<int32_t>({}, {2})};
    // Half of the state, and half of tanh(100).
    EXPECT_EQ(differenceOf(oneNode("GRUUnit", {1, 2, 1}, constants, {}, 7),
                           values({1, 2, 1}, {4, 4}), values({1, 2, 1}, {2.5f, 4})),
              "");
}

TEST(Importer, QuantisedSumsDoNotSaturateAt16Bits)
{
    ModelBuilder model;
    model.input("x", floats({1, 2, 1, 1}))
        .constant("one", scalar(1))
        .constant("step", scalar(1000))
        .constant("zero", Tensor::of<uint8_t>({}, {0}))
        .constant("w", Tensor::of<int8_t>({1, 2, 1, 1}, {127, 127}))
        .constant("w_zero", Tensor::of<int8_t>({}, {0}))
        .node("QuantizeLinear", {"x", "one"}, {"a"})
        .node("QLinearConv", {"a", "one", "zero", "w", "one", "w_zero", "step", "zero"}, {"b"})
        .node("com.microsoft:QLinearAdd", {"b", "step", "zero", "b", "step", "zero", "step"}, {"c"})
        .node("DequantizeLinear", {"c", "step"}, {"y"})
        .output("y");
    // 300 saturates to 255, and 2 x 255 x 127 is 65 steps.
    EXPECT_EQ(
        differenceOf(model, values({1, 2, 1, 1}, {255, 300}), values({1, 1, 1, 1}, {130'000})), "");
}

TEST(Importer, TransposedConvolutionLeavesGapsWhenItsKernelIsShorterThanItsStride)
{
    ModelBuilder model;
    model.input("x", floats({1, 2, 2}))
        .constant("w", values({2, 1, 2}, {1, 2, 10, 20}))
        .node("ConvTranspose", {"x", "w"}, {"y"},
              {{"strides", Shape{3}}, {"group", 2}, {"pads", Shape{1, 0}}})
        .output("y");
    EXPECT_EQ(differenceOf(model, values({1, 2, 2}, {1, 3, 5, 7}),
                           values({1, 2, 4}, {2, 0, 3, 6, 100, 0, 70, 140})),
              "");
}

TEST(Importer, MaxPoolNeverCountsItsPadding)
{
    const Attributes settings{
        {"kernel_shape", Shape{2}}, {"pads", Shape{1, 0}}, {"count_include_pad", 1}};
    EXPECT_EQ(differenceOf(oneNode("MaxPool", {1, 1, 2}, {}, settings, 6),
                           values({1, 1, 2}, {-2, -1}), values({1, 1, 2}, {-2, -1})),
              "");
}

// As ONNX Runtime does; ONNX does not say how opset 10 rounds.
TEST(Importer, Resize10RoundsUpOnlyOnTheAxesThatShrink)
{
    const ModelBuilder model = oneNode("Resize", {4, 2}, {values({2}, {0.75f, 2})}, {}, 10);
    EXPECT_EQ(differenceOf(model, values({4, 2}, {0, 1, 2, 3, 4, 5, 6, 7}),
                           values({3, 4}, {0, 0, 1, 1, 4, 4, 5, 5, 6, 6, 7, 7})),
              "");
}

TEST(Importer, AlignCornersTakesAFractionalLengthInOpset19Alone)
{
    const auto resized = [](int opset) {
        return oneNode("Resize", {4}, {zeros({0}), values({1}, {0.625f})},
                       {{"mode", "linear"}, {"coordinate_transformation_mode", "align_corners"}},
                       opset);
    };
    const Tensor ramp = values({4}, {0, 1, 2, 3});
    EXPECT_EQ(differenceOf(resized(18), ramp, values({2}, {0, 3})), "");
    EXPECT_EQ(differenceOf(resized(19), ramp, values({2}, {0, 3 / (2.5f - 1)})), "");
    EXPECT_EQ(differenceOf(resized(20), ramp, values({2}, {0, 3})), "");
}

} // namespace
} // namespace onnxinfer::test
