// Sessions that keep their layers and compute some cells again, against runs in full.
#include "accelerators/cpu/cpu.h"
#include "engine/runtime/thread_pool.h"
#include "tests/engine/quantised_block.h"
#include "tests/engine/random_model.h"

#include <gmock/gmock.h>
#include <hwy/targets.h>

namespace onnxinfer::test {
namespace {

/// A model whose first input is [1,C,H,W], and a picture for it that changes.
class KeptRuns {
public:
    KeptRuns(const OnnxModel &model, uint64_t seed, const Accelerators &accelerators = cpuOnly())
        : random_(seed), plain_(model.toGraph(typesOf(model.inputs()), Layout::Model)),
          dense_(std::make_shared<Plan>(optimised(model), accelerators),
                 std::make_shared<ThreadPool>(2), int(seed % 2) + 1)
    {
        for (const TensorInfo &input : model.inputs())
            inputs_.push_back(random_.tensor(input.type.shape));
        const Shape &shape = inputs_[0].shape();
        format_ = {DataType::Float32, int(shape[3]), int(shape[2]), int(shape[1])};
        kept_ = dense_.keeping({0, format_}, true);
        if (kept_)
            runGuarded(*kept_, inputs_);
    }

    bool keeps() const { return kept_ != nullptr; }
    /// Of the last update().
    double share() const { return share_; }
    BlockMask mask(bool isMarked) const { return {format_.width, format_.height, isMarked}; }

    BlockMask someBlocks(int64_t most = 3)
    {
        BlockMask blocks = mask(false);
        for (int64_t left = random_.between(1, most); left > 0; --left)
            blocks.mark(int(random_.between(0, blocks.columns() - 1)),
                        int(random_.between(0, blocks.rows() - 1)));
        return blocks;
    }

    void repaint(const BlockMask &blocks)
    {
        const Tensor fresh = random_.tensor(inputs_[0].shape());
        for (int64_t i = 0; i < fresh.count(); ++i) {
            const auto y = int(i / format_.width % format_.height);
            if (blocks.row(y / BlockMask::kSide)[i % format_.width / BlockMask::kSide] != 0)
                inputs_[0].values<float>()[i] = fresh.values<float>()[i];
        }
    }

    Tensors update(const Change &change)
    {
        share_ = kept_->kept().limitTo(change);
        return runGuarded(*kept_, inputs_);
    }
    Tensors update(const BlockMask &blocks, double halo) { return update({{{&blocks, halo}}}); }
    Tensors dense() { return runGuarded(dense_, inputs_); }
    Tensors reference() const { return evaluate(plain_, inputs_); }

private:
    Random random_;
    Graph plain_;
    Session dense_;
    std::unique_ptr<Session> kept_;
    Tensors inputs_;
    ImageFormat format_;
    double share_ = 1;
};

RandomModel networkOnPicture(uint64_t seed)
{
    using M = RandomModel;
    RandomModel model(seed);
    model.mostGrownElements = 30'000;
    const Value picture = model.input(
        {1, model.random.pick({1, 3}), model.random.between(17, 44), model.random.between(17, 44)});
    model.grow(model.sameConv(picture, model.channels()), 6,
               {&M::conv, &M::conv, &M::convBlock, &M::convBlock, &M::residual, &M::residual,
                &M::pool, &M::resize, &M::concatChannels, &M::sliceChannels, &M::shuffleChannels,
                &M::squeezeAndExcite, &M::arithmetic, &M::activation, &M::pad, &M::slice,
                &M::concat, &M::transpose, &M::softmax});
    return model;
}

/// 3x3 layers that keep the size.
ModelBuilder convolutionStack(int layers, int64_t channels, int64_t side)
{
    Random random(3);
    ModelBuilder model;
    model.input("v0", floats({1, channels, side, side}));
    for (int i = 0; i < layers; ++i) {
        const std::string weights = fmt::format("w{}", i);
        model.constant(weights, random.tensor({channels, channels, 3, 3}, -0.15f, 0.15f));
        model.node("Conv", {fmt::format("v{}", i), weights}, {fmt::format("v{}", i + 1)},
                   {{"pads", Shape(4, 1)}});
    }
    model.output(fmt::format("v{}", layers));
    return model;
}

/// Each instruction set has loops of its own, and the baseline gives convolutions to XNNPACK.
class KeptLayers : public testing::TestWithParam<int64_t> {
protected:
    void SetUp() override { hwy::SetSupportedTargetsForTest(GetParam()); }
    void TearDown() override { hwy::SetSupportedTargetsForTest(0); }

    /// With an infinite halo and with every block marked, the results are the dense path's.
    static void expectAsDense(KeptRuns &runs, Tolerance tolerance)
    {
        for (const BlockMask &blocks : {runs.someBlocks(), runs.mask(true), runs.someBlocks()}) {
            runs.repaint(blocks);
            ASSERT_EQ(difference(runs.update(blocks, INFINITY), runs.dense(), tolerance), "");
        }
    }
};

INSTANTIATE_TEST_SUITE_P(Targets, KeptLayers,
                         testing::ValuesIn(hwy::SupportedAndGeneratedTargets()),
                         [](const auto &target) { return hwy::TargetName(target.param); });

TEST_P(KeptLayers, OfRandomNetworksFollowRandomBlocksAsTheReferenceDoes)
{
    constexpr int count = 40;
    const int first = GTEST_FLAG_GET(random_seed);
    int savings = 0;
    for (int seed = first; seed < first + count; ++seed) {
        const RandomModel model = networkOnPicture(seed);
        SCOPED_TRACE(fmt::format("--gtest_random_seed={}\n{}", seed, model.listing()));
        KeptRuns runs(*load(model.builder()), seed);
        if (!runs.keeps())
            continue;
        Tensors got;
        for (int frame = 0; frame < 3; ++frame) {
            const BlockMask blocks = runs.someBlocks();
            runs.repaint(blocks);
            got = runs.update(blocks, INFINITY);
        }
        savings += runs.share() < 0.7 ? 1 : 0;
        const Tensors expected = runs.reference();
        ASSERT_EQ(difference(got, expected, roundingTolerance(expected)), "");

        runs.repaint(runs.mask(true));
        // A cell that sees only padding takes its last bit from the rest of its Winograd tile.
        ASSERT_EQ(difference(runs.update(runs.mask(true), 0), runs.dense(), {1e-6, 1e-6}), "");
    }
    EXPECT_GT(savings, count / 3);
}

TEST_P(KeptLayers, InBytesGiveWhatTheDensePathDoes)
{
    using enum QuantisedBlock::Placement;
    for (const auto placement : {Nncf, NncfDepthwise, TensorRt}) {
        KeptRuns runs(*QuantisedBlock(placement, false, 37, 45).model(), int(placement));
        ASSERT_TRUE(runs.keeps());
        expectAsDense(runs, {});
        EXPECT_LT(runs.share(), 0.7);
    }
}

TEST_P(KeptLayers, InSixteenBitsGiveWhatTheDensePathDoes)
{
    const Accelerators narrow{
        cpu::createNarrowAccelerator(cpu::Factors::BFloat16, [](const Node &) { return true; })};
    for (int seed = 0; seed < 20; ++seed) {
        const RandomModel model = networkOnPicture(seed);
        SCOPED_TRACE(model.listing());
        // Rounding turns the least difference in a Winograd layer into a whole step.
        if (KeptRuns runs(*load(model.builder()), seed, narrow); runs.keeps())
            expectAsDense(runs, {1e-2, 1e-2});
    }
}

TEST_P(KeptLayers, ThatAreOtherwiseChainedGiveWhatTheChainDoes)
{
    Random random(5);
    ModelBuilder model;
    model.input("x", floats({1, 8, 61, 67}));
    model.constant("up", random.tensor({32, 8, 1, 1}))
        .constant("each", random.tensor({32, 1, 3, 3}));
    model.constant("down", random.tensor({8, 32, 1, 1}));
    model.node("Conv", {"x", "up"}, {"wide"}).node("Relu", {"wide"}, {"bent"});
    model.node("Conv", {"bent", "each"}, {"mixed"}, {{"pads", Shape(4, 1)}, {"group", 32}});
    model.node("Conv", {"mixed", "down"}, {"y"}).output("y");
    KeptRuns runs(*load(model), 1);
    expectAsDense(runs, {});
    EXPECT_LT(runs.share(), 0.2);
}

TEST(KeptCells, EndAtTheHalo)
{
    // Its 20 layers reach 20 pixels, and a tile adds up to 3 to the halo of 10.
    constexpr int64_t side = 72;
    KeptRuns runs(*load(convolutionStack(20, 8, side)), 1);
    const Tensor before = runs.dense()[0];
    BlockMask middle = runs.mask(false);
    middle.mark(4, 4);
    runs.repaint(middle);
    const Tensor after = runs.update(middle, 10)[0];
    for (int64_t i = 0; i < side * side; ++i) {
        const auto away = [](int64_t at) { return std::max(32 - at, at - 39); };
        const int64_t distance = std::max(away(i % side), away(i / side));
        const bool isSame = after.values<float>()[i] == before.values<float>()[i];
        ASSERT_TRUE(distance > 13 ? isSame : distance > 4 || !isSame) << i;
    }
}

TEST(KeptCells, FollowBlocksThroughPixelShufflesAndWidePadding)
{
    ModelBuilder model = convolutionStack(1, 16, 40);
    model.constant("four", Random(1).tensor({16, 4, 3, 3}))
        .constant("up", Random(2).tensor({16, 16, 2, 2}));
    model.node("DepthToSpace", {"v1"}, {"large"}, {{"blocksize", int64_t{2}}});
    model.node("Conv", {"large", "four"}, {"half"},
               {{"strides", Shape{2, 2}}, {"pads", Shape(4, 1)}});
    model.node("ConvTranspose", {"half", "up"}, {"again"}, {{"strides", Shape{2, 2}}});
    model.constant("each", Random(3).tensor({16, 1, 3, 3}));
    model.node("Conv", {"again", "each"}, {"y"},
               {{"group", 16}, {"dilations", Shape{15, 15}}, {"pads", Shape(4, 29)}});
    KeptRuns runs(*load(model.output("y")), 1);
    const BlockMask blocks = runs.someBlocks(1);
    runs.repaint(blocks);
    const Tensors expected = runs.reference();
    EXPECT_EQ(difference(runs.update(blocks, INFINITY), expected, roundingTolerance(expected)), "");
    EXPECT_LT(runs.share(), 0.5);
    runs.repaint(runs.mask(true));
    EXPECT_EQ(difference(runs.update(runs.mask(true), 0), runs.dense()), "");
}

TEST(KeptCells, CatchUpByTheRefreshAlone)
{
    constexpr int layers = 3;
    KeptRuns runs(*load(convolutionStack(layers, 16, 50)), 1);
    runs.repaint(runs.mask(true));
    const BlockMask none = runs.mask(false);
    double work = 0;
    Tensors got;
    // Each sweep mends one more layer's edges. The steps wrap round within a run.
    for (int step = 0; step < 10; ++step) {
        const double from = std::fmod(0.3 * step, 1);
        got = runs.update({{{&none, 1}}, from, from + 0.3 + 1e-9});
        work += runs.share();
    }
    EXPECT_NEAR(work, layers, 0.3);
    const Tensors expected = runs.reference();
    EXPECT_EQ(difference(got, expected, roundingTolerance(expected)), "");
}

TEST(KeptCells, AfterALayerThatSeesTheWholePictureAreAllComputed)
{
    ModelBuilder model = convolutionStack(1, 8, 64);
    model.node("GlobalMaxPool", {"v1"}, {"most"}).node("Mul", {"v1", "most"}, {"scaled"});
    model.node("Conv", {"scaled", "w0"}, {"y"}).output("y");
    KeptRuns runs(*load(model), 1);
    const BlockMask blocks = runs.someBlocks(1);
    runs.repaint(blocks);
    const Tensors expected = runs.reference();
    EXPECT_EQ(difference(runs.update(blocks, 0), expected, roundingTolerance(expected)), "");
    EXPECT_THAT(runs.share(), testing::AllOf(testing::Gt(0.45), testing::Lt(0.6)));
}

} // namespace
} // namespace onnxinfer::test
