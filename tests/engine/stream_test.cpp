// The engine's front door, and what the plans behind it share.
#include "accelerators/providers.h"
#include "engine/stream/stream.h"
#include "tests/engine/heavy_model.h"
#include "tests/engine/staging.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

namespace onnxinfer::test {
namespace {

class Streams : public testing::Test {
protected:
    std::shared_ptr<const Model> open(const ModelBuilder &model,
                                      const std::string &settings = "") const
    {
        return std::make_shared<const Model>(builtInProviders(),
                                             model.save(folder_.path() / "model.onnx"),
                                             Settings("device=cpu " + settings, kUserSource));
    }

    static ModelBuilder subtraction()
    {
        ModelBuilder model;
        model.input("a", floats({kFreeAxis})).input("b", floats({kFreeAxis}));
        model.node("Sub", {"a", "b"}, {"y"}).output("y");
        return model;
    }

    static std::vector<float> valuesOf(const NamedTensors &outputs)
    {
        return outputs.at(0).tensor.toVector<float>();
    }

private:
    ScratchFolder folder_;
};

using testing::ElementsAre;

TEST_F(Streams, TakeInputsByNameOrElseInOrder)
{
    Stream stream(open(subtraction()));
    const NamedTensors outputs = stream.run({{"b", row({1, 2})}, {"a", row({5, 7})}});
    EXPECT_EQ(outputs.at(0).name, "y");
    EXPECT_THAT(valuesOf(stream.run({{"", row({1})}, {"", row({5})}})), ElementsAre(-4));
    EXPECT_THAT(valuesOf(outputs), ElementsAre(4, 5));
    EXPECT_THAT(refusal([&] { stream.run({{"b", row({1})}, {"c", row({5})}}); }),
                mentions("all of its names"));
    EXPECT_THAT(refusal([&] { stream.run({{"a", row({1})}}); }), mentions("model.onnx"));
}

TEST_F(Streams, EachHaveAStateOfTheirOwn)
{
    const auto model = open(subtraction(), "feedback=y:a");
    Stream first(model);
    Stream second(model);
    const NamedTensors step{{"b", row({3})}};
    EXPECT_THAT(valuesOf(first.run(step)), ElementsAre(-3));
    EXPECT_THAT(valuesOf(first.run(step)), ElementsAre(-6));
    EXPECT_THAT(valuesOf(second.run(step)), ElementsAre(-3));
    first.forgetState();
    EXPECT_THAT(valuesOf(first.run(step)), ElementsAre(-3));
}

TEST_F(Streams, CopyWhatIsMisalignedOrHasNoSlack)
{
    const Tensor values = row({5, 7});
    std::vector<std::byte> memory(1 + values.byteSize());
    std::copy_n(values.bytes(), values.byteSize(), &memory[1]);
    const Tensor awkward = Tensor::borrowed(values.type(), std::span(memory).subspan(1));
    ASSERT_TRUE(awkward.needsStaging());
    EXPECT_THAT(valuesOf(Stream(open(subtraction())).run({{"a", awkward}, {"b", row({1, 2})}})),
                ElementsAre(4, 5));
}

TEST_F(Streams, StopWhenAskedAndRunAgain)
{
    Stream stream(open(subtraction()));
    const NamedTensors inputs{{"a", row({5})}, {"b", row({1})}};
    std::stop_source stopped;
    stopped.request_stop();
    EXPECT_THROW(stream.run(inputs, {.stop = stopped.get_token()}), Interrupted);
    EXPECT_THAT(valuesOf(stream.run(inputs)), ElementsAre(4));
}

/// Its working memory is that of one tensor of the input's size.
ModelBuilder hungryModel()
{
    ModelBuilder model;
    model.input("x", floats({kFreeAxis})).node("Abs", {"x"}, {"wide"});
    model.node("ReduceMax", {"wide"}, {"y"}).output("y");
    return model;
}

Feed feedOfMebibytes(int size)
{
    return {{{"x", floats({int64_t(mebibytes(size) / sizeof(float))})}}};
}

TEST_F(Streams, TakeTheirPlansWithThem)
{
    const auto model = open(hungryModel());
    Stream lasting(model);
    lasting.prepare(feedOfMebibytes(1));
    const size_t before = model->onnx().quota().used();
    {
        Stream passing(model);
        for (const int size : {8, 1, 9})
            passing.prepare(feedOfMebibytes(size));
        EXPECT_GT(model->onnx().quota().used(), before + mebibytes(16));
    }
    EXPECT_LT(model->onnx().quota().used(), before + mebibytes(2));
}

TEST_F(Streams, GiveUpEarlierPlansForOneThatNeedsTheirMemory)
{
    Stream stream(open(hungryModel(), "max-memory-mb=20"));
    stream.prepare(feedOfMebibytes(8));
    EXPECT_NO_THROW(stream.prepare(feedOfMebibytes(16)));
    EXPECT_THAT(refusal([&] { stream.prepare(feedOfMebibytes(24)); }), mentions("max-memory-mb"));
}

TEST(PackedWeights, AreHeldOnceAtTwentySizes)
{
    for (const bool isQuantised : {false, true}) {
        SCOPED_TRACE(isQuantised);
        expectWeightsHeldOnce(heavyModelOfFreeSize(isQuantised), cpuOnly());
    }
}

TEST(PackedWeights, AreToldApartByOneValueOrByTheirBias)
{
    const Tensor weights = Random(0).tensor({32, 32, 1, 1});
    const Tensor nearly = Tensor::of(weights.shape(), weights.toVector<float>());
    nearly.values<float>()[5] += 1;
    ModelBuilder builder;
    builder.input("x", floats({1, 32, 3, 3})).constant("w", weights).constant("nearly", nearly);
    builder.constant("same", Tensor::of(weights.shape(), weights.toVector<float>()));
    builder.constant("bias", Random(1).tensor({32}));
    builder.node("Conv", {"x", "w"}, {"a"}).node("Conv", {"x", "nearly"}, {"b"});
    builder.node("Conv", {"x", "same", "bias"}, {"c"}).output("a").output("b").output("c");
    const auto model = load(builder);
    const Tensors inputs{Random(2).tensor({1, 32, 3, 3})};
    EXPECT_EQ(difference(runOnCpu(*model, inputs), runOnReference(*model, inputs), {1e-4, 1e-4}),
              "");
}

} // namespace
} // namespace onnxinfer::test
