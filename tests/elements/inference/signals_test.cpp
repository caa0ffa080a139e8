// Streams that are not video: several inputs, feedback, and outputs that the data sizes.
#include "tests/elements/inference/pipeline.h"
#include "tests/support/model_builder.h"

#include <nlohmann/json.hpp>

#include <thread>

namespace onnxinfer::gst {
namespace {

using Signal = std::vector<float>;

class Signals : public testing::Test {
protected:
    static TensorType vectorOf(int64_t length) { return {DataType::Float32, {length}}; }

    std::string save(const test::ModelBuilder &model) const
    {
        return models.file("signals.onnx", model.serialise());
    }

    /// sum = state + gain x, with the state between the other two inputs.
    std::string accumulator() const
    {
        test::ModelBuilder model;
        model.input("x", vectorOf(2)).input("state", vectorOf(2)).input("gain", vectorOf(1));
        model.node("Mul", {"x", "gain"}, {"step"}).node("Add", {"state", "step"}, {"sum"});
        return save(model.output("sum", vectorOf(2)));
    }

    /// The elements of x above zero, as each of `outputs`.
    std::string filter(const std::vector<std::string> &outputs) const
    {
        test::ModelBuilder model;
        model.input("x", vectorOf(3)).constant("zero", Tensor::of<float>({}, {0}));
        model.node("Greater", {"x", "zero"}, {"mask"});
        for (const std::string &name : outputs)
            model.node("Compress", {"x", "mask"}, {name}).output(name, vectorOf(kFreeAxis));
        return save(model);
    }

    /// Counts for as long as its input is positive.
    std::string endlessLoop() const
    {
        const TensorType flag{DataType::Bool, {}};
        test::ModelBuilder body;
        body.input("trip", {DataType::Int64, {}}).input("going", flag).input("sum", vectorOf(1));
        body.node("Add", {"sum", "x"}, {"next"}).node("Greater", {"x", "zero"}, {"go"});
        test::ModelBuilder model;
        model.input("x", vectorOf(1)).constant("zero", Tensor::of<float>({}, {0}));
        model.node("Loop", {"", "", "x"}, {"y"}).subgraph("body", body.output("go").output("next"));
        return save(model.output("y", vectorOf(1)));
    }

    static HarnessPtr harnessFor(const std::string &settings,
                                 const char *caps = "application/x-tensors")
    {
        HarnessPtr harness(gst_harness_new_parse(("onnxinfer model=" + settings).c_str()));
        gst_harness_set_src_caps_str(harness.get(), caps);
        return harness;
    }

    static BufferPtr pack(const Signal &values)
    {
        return bufferOf(std::as_bytes(std::span(values)));
    }

    static Signal infer(const HarnessPtr &harness, const Signal &values)
    {
        const BufferPtr result(gst_harness_push_and_pull(harness.get(), pack(values).release()));
        return result ? valuesOf<float>(result.get()) : Signal{NAN};
    }

    static void beginSegment(const HarnessPtr &harness)
    {
        GstSegment segment;
        gst_segment_init(&segment, GST_FORMAT_TIME);
        gst_harness_push_event(harness.get(), gst_event_new_segment(&segment));
    }

    static void flush(const HarnessPtr &harness)
    {
        gst_harness_push_event(harness.get(), gst_event_new_flush_start());
        gst_harness_push_event(harness.get(), gst_event_new_flush_stop(TRUE));
        beginSegment(harness);
    }

    Models models;
};

TEST_F(Signals, FeedbackStartsFromZerosAndAgainAfterAFlushOrANewStream)
{
    const HarnessPtr harness = harnessFor(accumulator() + " feedback=sum:state");
    EXPECT_EQ(infer(harness, {1, 2, 10}), (Signal{10, 20}));
    EXPECT_EQ(infer(harness, {1, 2, 1}), (Signal{11, 22}));
    flush(harness);
    EXPECT_EQ(infer(harness, {3, 4, 1}), (Signal{3, 4}));
    EXPECT_EQ(infer(harness, {3, 4, 1}), (Signal{6, 8}));
    gst_harness_push_event(harness.get(), gst_event_new_stream_start("another"));
    beginSegment(harness);
    EXPECT_EQ(infer(harness, {5, 6, 1}), (Signal{5, 6}));
}

TEST_F(Signals, AStateInTheStreamIsOnlyTheFirst)
{
    for (const char *caps :
         {"application/x-tensors", "application/x-tensors,names=<x,state,gain>"}) {
        const HarnessPtr harness = harnessFor(accumulator() + " feedback=sum:state", caps);
        EXPECT_EQ(infer(harness, {1, 2, 100, 200, 1}), (Signal{101, 202}));
        EXPECT_EQ(infer(harness, {1, 2, -7, -7, 1}), (Signal{102, 204}));
        flush(harness);
        EXPECT_EQ(infer(harness, {1, 2, 50, 50, 1}), (Signal{51, 52}));
    }
}

TEST_F(Signals, EachElementHasItsOwnStateAndTakesInputsByName)
{
    const std::string settings = accumulator() + " feedback=sum:state";
    const HarnessPtr first = harnessFor(settings);
    const HarnessPtr second = harnessFor(settings, "application/x-tensors,names=<gain,x>");
    EXPECT_EQ(infer(first, {1, 1, 1}), (Signal{1, 1}));
    EXPECT_EQ(infer(second, {10, 2, 3}), (Signal{20, 30}));
    EXPECT_EQ(infer(first, {1, 1, 1}), (Signal{2, 2}));
}

TEST_F(Signals, AStateMayGrowAndTheCapsFollow)
{
    test::ModelBuilder model;
    model.input("x", vectorOf(1)).input("past", vectorOf(kFreeAxis));
    model.node("Concat", {"past", "x"}, {"all"}, {{"axis", 0}}).output("all", vectorOf(kFreeAxis));
    const HarnessPtr harness = harnessFor(save(model) + " feedback=all:past");
    EXPECT_EQ(infer(harness, {5}), (Signal{0, 5}));
    EXPECT_EQ(infer(harness, {6}), (Signal{0, 5, 6}));
    EXPECT_TRUE(outputHas(harness, "shapes=<<3>>"));
}

TEST_F(Signals, FeedbackLeavesAPictureAsTheOnlyInput)
{
    test::ModelBuilder model;
    model.input("seen", {DataType::Float32, {1, 3, 1, 1}})
        .input("picture", {DataType::Float32, {1, 3, 8, 8}});
    model.node("GlobalAveragePool", {"picture"}, {"mean"}).node("Add", {"seen", "mean"}, {"sum"});
    const HarnessPtr harness(gst_harness_new_parse(
        (kConvert + " ! onnxinfer feedback=sum:seen model=" + save(model.output("sum"))).c_str()));
    gst_harness_set_src_caps_str(harness.get(), rgbCaps(16, 16).c_str());
    for (const auto &[channel, sum] : {std::pair{0, Signal{255, 0, 0}}, {2, Signal{255, 0, 255}}}) {
        const BufferPtr result(
            gst_harness_push_and_pull(harness.get(), solidFrame(16, 16, channel).release()));
        EXPECT_THAT(valuesOf<float>(result.get()),
                    testing::Pointwise(testing::FloatNear(0.01f), sum));
    }
}

TEST_F(Signals, WrongFeedbackIsOneErrorWithTheModelsNames)
{
    Pipeline pipeline("appsrc ! onnxinfer feedback=total:state model=" + accumulator() +
                      " ! fakesink");
    pipeline.run();
    EXPECT_THAT(pipeline.errors,
                testing::ElementsAre(test::mentions("no output 'total'", "sum float32[2]")));
}

TEST_F(Signals, OneFreeAxisIsLeftToTheBuffersSize)
{
    const HarnessPtr harness = harnessFor(filter({"y"}));
    EXPECT_EQ(infer(harness, {1, -2, 3}), (Signal{1, 3}));
    EXPECT_EQ(infer(harness, {0, 0, 0}), Signal{});
    EXPECT_EQ(infer(harness, {0, 4, 0}), Signal{4});
    EXPECT_TRUE(outputHas(harness, "shapes=<<-1>>"));
}

TEST_F(Signals, SeveralFreeAxesAreToldInTheCaps)
{
    const HarnessPtr harness = harnessFor(filter({"y", "z"}));
    EXPECT_EQ(infer(harness, {1, -2, 3}), (Signal{1, 3, 1, 3}));
    EXPECT_TRUE(outputHas(harness, "shapes=<<2>,<2>>"));
    EXPECT_EQ(infer(harness, {0, 4, 0}), (Signal{4, 4}));
    EXPECT_TRUE(outputHas(harness, "shapes=<<1>,<1>>"));
}

TEST_F(Signals, AFlushOrAStopInterruptsALoop)
{
    const HarnessPtr harness = harnessFor(endlessLoop() + " max-loop-trips=2147483647");
    const auto beginEndlessRun = [&] {
        EXPECT_EQ(gst_harness_push(harness.get(), pack({1}).release()), GST_FLOW_OK);
        std::this_thread::sleep_for(std::chrono::milliseconds(30));
    };
    beginEndlessRun();
    flush(harness);
    EXPECT_EQ(infer(harness, {-1}), Signal{-2});
    beginEndlessRun();
}

TEST_F(Signals, ALimitIsAPropertyAndItsErrorNamesIt)
{
    Pipeline pipeline(
        "appsrc name=in caps=application/x-tensors ! onnxinfer max-loop-trips=20 model=" +
        endlessLoop() + " ! fakesink");
    pipeline.push(pack({1}));
    pipeline.run();
    EXPECT_THAT(pipeline.errors, testing::ElementsAre(test::mentions("'Loop_y'", "20 loop trips",
                                                                     "max-loop-trips")));
}

} // namespace
} // namespace onnxinfer::gst
