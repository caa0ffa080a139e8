// Neural-network layers and sampling: what ONNX's backend suite leaves untested.
#include "tests/engine/harness.h"
#include "tests/support/refusal.h"

#include <cmath>
#include <complex>
#include <numbers>

namespace onnxinfer::test {
namespace {

/// One node, whose operands are constants or inputs of the model.
class Layer {
public:
    explicit Layer(std::string type, std::vector<ModelBuilder::Attribute> attributes = {},
                   int opset = 22)
        : type_(std::move(type)), attributes_(std::move(attributes)), builder_(opset)
    {
    }

    Layer &input(const Tensor &value)
    {
        builder_.input(nextName(), value.type());
        inputs_.push_back(value);
        return *this;
    }
    Layer &constant(const Tensor &value)
    {
        builder_.constant(nextName(), value);
        return *this;
    }
    Layer &operand(const Tensor &value, bool computed)
    {
        return computed ? input(value) : constant(value);
    }
    Layer &skip()
    {
        names_.emplace_back();
        return *this;
    }

    /// Only one of these may be called, once.
    std::shared_ptr<const OnnxModel> model(const std::vector<DataType> &results = {
                                               DataType::Float32})
    {
        std::vector<std::string> outputs;
        for (const DataType element : results)
            builder_.output(outputs.emplace_back(fmt::format("y{}", outputs.size())), element);
        return load(builder_.node(type_, names_, outputs, attributes_));
    }
    Tensors run(const std::vector<DataType> &results = {DataType::Float32})
    {
        return runOnCpu(*model(results), inputs_);
    }
    std::string differenceFrom(const Tensors &expected)
    {
        std::vector<DataType> results(expected.size());
        std::ranges::transform(expected, results.begin(), &Tensor::element);
        return difference(run(results), expected, {1e-4, 1e-5});
    }
    std::string whyRefused()
    {
        return refusal([&] { run(); });
    }

private:
    const std::string &nextName() { return names_.emplace_back(fmt::format("x{}", names_.size())); }

    std::string type_;
    std::vector<ModelBuilder::Attribute> attributes_;
    ModelBuilder builder_;
    std::vector<std::string> names_;
    Tensors inputs_;
};

Tensor reals(const Shape &shape, const std::vector<float> &elements)
{
    return Tensor::of(shape, elements);
}

TEST(RecurrentLayers, TunedKernelAgreesWithTheReference)
{
    Random random(1);
    for (int trial = 0; trial < 60; ++trial) {
        const auto [type, gates] =
            random.pick<std::pair<const char *, int64_t>>({{"RNN", 1}, {"GRU", 3}, {"LSTM", 4}});
        const auto direction = random.pick<std::string>({"forward", "reverse", "bidirectional"});
        const int64_t directions = direction == "bidirectional" ? 2 : 1;
        const auto size = random.pick<int64_t>({1, 7, 16, 33, 70});
        const auto batch = random.pick<int64_t>({1, 3, 14, 50});
        const int64_t steps = random.between(1, 4);
        std::vector<int32_t> lengths(batch);
        std::ranges::generate(lengths, [&] { return int32_t(random.between(0, steps)); });

        const char *option = gates == 4 ? "input_forget" : "linear_before_reset";
        std::vector<ModelBuilder::Attribute> attributes{{"direction", direction},
                                                        {"clip", random.pick({0.5f, 100.0f})}};
        if (const int64_t value = random.between(0, 1); gates > 1)
            attributes.push_back({option, value});
        Layer layer(type, attributes);
        const bool computed = random.oneIn(3);
        layer.input(random.tensor({steps, batch, 5}))
            .operand(random.tensor({directions, gates * size, 5}), computed)
            .operand(random.tensor({directions, gates * size, size}, -0.2f, 0.2f), computed)
            .constant(random.tensor({directions, 2 * gates * size}))
            .constant(Tensor::of({batch}, lengths))
            .input(random.tensor({directions, batch, size}));
        if (gates == 4 && random.oneIn(2))
            layer.input(random.tensor({directions, batch, size}))
                .constant(random.tensor({directions, 3 * size}));
        const std::vector results(gates == 4 ? 3 : 2, DataType::Float32);
        EXPECT_EQ(differenceFromReference(*layer.model(results)), "") << type << " " << trial;
    }
}

TEST(RecurrentLayers, AShortSequenceRunsBackwardsFromItsOwnEnd)
{
    Layer layer("RNN", {{"direction", "reverse"}});
    layer.input(reals({3, 1, 1}, {0.1f, 0.2f, 0.4f}))
        .constant(reals({1, 1, 1}, {1}))
        .constant(reals({1, 1, 1}, {1}))
        .skip()
        .input(Tensor::of<int32_t>({1}, {2}));
    const float second = std::tanh(0.2f);
    const float first = std::tanh(0.1f + second);
    EXPECT_EQ(
        layer.differenceFrom({reals({3, 1, 1, 1}, {first, second, 0}), reals({1, 1, 1}, {first})}),
        "");
}

TEST(RecurrentLayers, TheGraphDoesNotGrowWithTheSequence)
{
    const auto nodesFor = [](int64_t steps) {
        Random random(2);
        Layer layer("LSTM");
        layer.input(Tensor(floats({steps, 1, 2})))
            .constant(random.tensor({1, 12, 2}))
            .constant(random.tensor({1, 12, 3}));
        return optimised(*layer.model()).size();
    };
    EXPECT_EQ(nodesFor(1000), nodesFor(4));
}

TEST(RecurrentLayers, RefuseWhatDoesNotFit)
{
    const auto refusalFor = [](int64_t features, int32_t length) {
        return Layer("GRU")
            .input(Tensor(floats({4, 1, features})))
            .constant(Tensor(floats({1, 9, 2})))
            .constant(Tensor(floats({1, 9, 3})))
            .skip()
            .input(Tensor::of<int32_t>({1}, {length}))
            .whyRefused();
    };
    EXPECT_THAT(refusalFor(5, 4), mentions("GRU_y0", "W", "[1,9,5]", "[1,9,2]"));
    EXPECT_THAT(refusalFor(2, 7), mentions("GRU_y0", "7", "4 steps"));
}

TEST(Sampling, TunedGridSampleAgreesWithTheReference)
{
    Random random(3);
    for (int trial = 0; trial < 40; ++trial) {
        const int64_t axes = random.between(1, 3);
        Shape data{2, random.pick<int64_t>({1, 3, 17})};
        Shape grid{2};
        for (int axis = 0; axis < axes; ++axis) {
            data.push_back(random.between(1, 5));
            grid.push_back(random.between(1, 4));
        }
        grid.push_back(axes);
        Layer layer("GridSample",
                    {{"mode", random.pick<std::string>({"nearest", "linear", "cubic"})},
                     {"padding_mode", random.pick<std::string>({"zeros", "border", "reflection"})},
                     {"align_corners", random.between(0, 1)}});
        layer.input(Tensor(floats(data))).constant(random.tensor(grid, -2, 2));
        EXPECT_EQ(differenceFromReference(*layer.model()), "") << trial;
    }
}

TEST(Sampling, PlacesThatAreNotFiniteLieOutside)
{
    Layer layer("GridSample");
    layer.input(reals({1, 1, 2}, {1, 3})).input(reals({1, 4, 1}, {NAN, INFINITY, -1e30f, 0}));
    EXPECT_EQ(layer.differenceFrom({reals({1, 1, 4}, {0, 0, 0, 2})}), "");
}

TEST(Sampling, RoiAlignTakesAnyBoxButNoMissingPicture)
{
    const auto layerFor = [](int64_t picture) {
        Layer layer("RoiAlign");
        layer.input(reals({1, 1, 1, 2}, {1, 3}))
            .input(reals({2, 4}, {-1e9f, -1e9f, 1e9f, 1e9f, NAN, 0, INFINITY, 1}))
            .input(list({0, picture}));
        return layer;
    };
    EXPECT_EQ(layerFor(0).differenceFrom({Tensor(floats({2, 1, 1, 1}))}), "");
    EXPECT_THAT(layerFor(1).whyRefused(), mentions("RoiAlign_y0", "picture 1", "batch of 1"));
}

TEST(Sampling, MaxRoiPoolTakesEveryPixelThatABinTouches)
{
    Layer layer("MaxRoiPool", {{"pooled_shape", Shape{1, 2}}});
    layer.input(reals({1, 1, 1, 4}, {-3, -1, -2, 9})).input(reals({1, 5}, {0, 0, 0, 2, 0}));
    EXPECT_EQ(layer.differenceFrom({reals({1, 1, 1, 2}, {-1, -1})}), "");
}

/// Float64 is never unfolded, so it is the plain reference.
TEST(Convolution, UnfoldedFormsAgreeWithThePlainOne)
{
    Random random(4);
    for (int trial = 0; trial < 24; ++trial) {
        const int64_t groups = random.between(1, 3);
        const bool depthwise = trial % 3 == 0;
        Shape data{2, depthwise ? groups : 2 * groups};
        Shape filters = depthwise ? Shape{groups, 1} : Shape{3 * groups, 2};
        Shape strides;
        Shape pads;
        for (int axis = 0; axis <= trial % 4; ++axis) {
            data.push_back(random.between(3, 5));
            filters.push_back(random.between(1, 3));
            strides.push_back(random.between(1, 2));
            pads.insert(pads.end(), {random.between(0, 1), random.between(0, 1)});
        }
        const Tensor x = random.tensor(data);
        const Tensor weights = random.tensor(filters);
        const auto layerOf = [&](DataType element) {
            Layer layer("Conv", {{"group", groups}, {"strides", strides}, {"pads", pads}});
            layer.input(x.as(element)).operand(weights.as(element), trial >= 12);
            return layer;
        };
        const Tensor expected = layerOf(DataType::Float64).run({DataType::Float64})[0];
        EXPECT_EQ(layerOf(DataType::Float32).differenceFrom({expected.as(DataType::Float32)}), "")
            << trial;
    }
}

TEST(Pooling, TunedKernelAgreesWithTheReferenceOnAnyAxes)
{
    for (const char *type : {"MaxPool", "AveragePool"}) {
        for (size_t axes = 1; axes <= 4; ++axes) {
            Shape shape(axes + 2, 5);
            shape[0] = 2;
            Layer layer(type, {{"kernel_shape", Shape(axes, 3)},
                               {"strides", Shape(axes, 2)},
                               {"pads", Shape(2 * axes, 1)}});
            EXPECT_EQ(differenceFromReference(*layer.input(Tensor(floats(shape))).model()), "");
        }
    }
}

TEST(Pooling, IndicesCountThroughTheWholeTensor)
{
    const auto differenceFor = [](int64_t order, const std::vector<int64_t> &indices) {
        return Layer("MaxPool", {{"kernel_shape", Shape{2, 3}}, {"storage_order", order}})
            .input(Tensor::of<int8_t>({1, 2, 2, 3}, {0, 7, 7, 0, 0, 0, -5, -5, -5, -4, -5, -5}))
            .differenceFrom(
                {Tensor::of<int8_t>({1, 2, 1, 1}, {7, -4}), Tensor::of({1, 2, 1, 1}, indices)});
    };
    EXPECT_EQ(differenceFor(0, {1, 9}), "");
    EXPECT_EQ(differenceFor(1, {2, 7}), "");
}

TEST(Resizing, TunedKernelAgreesWithTheReferenceOnAnyAxes)
{
    Random random(5);
    for (int trial = 0; trial < 60; ++trial) {
        Shape shape(random.between(1, 5));
        std::ranges::generate(shape, [&] { return random.between(1, 7); });
        Shape sizes = shape;
        for (int64_t &size : sizes)
            size = random.oneIn(2) ? size : random.between(1, 7);
        Layer layer("Resize", {{"mode", random.pick<std::string>({"nearest", "linear", "cubic"})},
                               {"antialias", random.between(0, 1)},
                               {"exclude_outside", random.between(0, 1)}});
        layer.input(Tensor(floats(shape))).skip().skip().constant(list(sizes));
        EXPECT_EQ(differenceFromReference(*layer.model()), "") << trial;
    }
}

TEST(Resizing, AnyAxesOfFloatsHaveATunedKernelAlsoWithinWiderTensors)
{
    Random random(0);
    for (int trial = 0; trial < 60; ++trial) {
        Shape shape(random.between(2, 5));
        std::ranges::generate(shape, [&] { return random.between(2, 5); });
        Shape sizes = shape;
        sizes[random.between(0, std::ssize(shape) - 1)] = 7;
        for (int64_t &size : sizes)
            size = random.oneIn(3) ? size + 1 : size;
        shape.back() += 2;

        ModelBuilder builder;
        builder.input("x", floats(shape))
            .input("beside", floats(sizes))
            .constant("start", list({1}))
            .constant("last", list({-1}))
            .constant("sizes", list(sizes))
            .node("Abs", {"x"}, {"wide"})
            .node("Slice", {"wide", "start", "last", "last"}, {"part"})
            .node("Resize", {"part", "", "", "sizes"}, {"resized"},
                  {{"mode", random.pick<std::string>({"nearest", "linear", "cubic"})}})
            .node("Concat", {"beside", "resized"}, {"joined"}, {{"axis", -1}})
            .node("Abs", {"joined"}, {"y"})
            .output("y");
        const auto model = load(builder);
        SCOPED_TRACE(toString(shape) + " to " + toString(sizes));
        EXPECT_EQ(differenceFromReference(*model), "");

        std::vector<std::string> kernels;
        runOn(cpuOnly(), *model, Tensors{random.tensor(shape), random.tensor(sizes)},
              {.step = [&](const Node &node, std::string_view kernel, double) {
                  if (node.op.name() == "Resize")
                      kernels.emplace_back(kernel);
              }});
        EXPECT_THAT(kernels, testing::ElementsAre("highway"));
    }
}

TEST(Resizing, IntegersAreInterpolatedAndTruncated)
{
    Layer layer("Resize", {{"mode", "linear"}});
    layer.input(Tensor::of<uint8_t>({2}, {0, 255})).skip().skip().constant(list({4}));
    EXPECT_EQ(layer.differenceFrom({Tensor::of<uint8_t>({4}, {0, 63, 191, 255})}), "");
}

TEST(Normalisation, GroupParametersFollowTheOpset)
{
    const auto layerFor = [](int opset) {
        Layer layer("GroupNormalization", {{"num_groups", int64_t{2}}, {"epsilon", 0.0f}}, opset);
        layer.input(reals({1, 4}, {0, 2, 9, 5}))
            .constant(reals({2}, {2, 3}))
            .constant(reals({2}, {10, 20}));
        return layer;
    };
    EXPECT_EQ(layerFor(18).differenceFrom({reals({1, 4}, {8, 12, 23, 17})}), "");
    EXPECT_THAT(layerFor(21).whyRefused(), mentions("scale", "[4]", "[2]"));
}

TEST(Normalisation, LpSurvivesZerosAndHugeValues)
{
    Layer layer("LpNormalization");
    layer.input(reals({2, 2}, {0, 0, 3e30f, -4e30f}));
    EXPECT_EQ(layer.differenceFrom({reals({2, 2}, {0, 0, 0.6f, -0.8f})}), "");
}

TEST(AttentionLayers, RefuseHeadsThatDoNotFit)
{
    const Tensor keys(floats({1, 2, 5, 4}));
    Layer layer("Attention", {}, 23);
    layer.input(Tensor(floats({1, 3, 5, 4}))).input(keys).input(keys);
    EXPECT_THAT(layer.whyRefused(), mentions("[1,3,5,4]", "[1,2,5,4]"));
}

TEST(Signals, TheTransformOfAnyLengthFollowsItsDefinition)
{
    Random random(6);
    for (const int64_t length : {1, 2, 3, 8, 12, 97, 256}) {
        const Tensor x = random.tensor({length, 2});
        const auto samples = x.values<float>();
        std::vector<float> spectrum;
        for (int64_t k = 0; k < length; ++k) {
            std::complex<double> sum;
            for (int64_t n = 0; n < length; ++n)
                sum += std::complex<double>(samples[2 * n], samples[2 * n + 1]) *
                       std::polar(1.0, -2 * std::numbers::pi * double(k * n) / double(length));
            spectrum.insert(spectrum.end(), {float(sum.real()), float(sum.imag())});
        }
        const Tensor y = reals({length, 2}, spectrum);
        EXPECT_EQ(Layer("DFT").input(x).differenceFrom({y}), "") << length;
        EXPECT_EQ(Layer("DFT", {{"inverse", int64_t{1}}}).input(y).differenceFrom({x}), "")
            << length;
    }
}

} // namespace
} // namespace onnxinfer::test
