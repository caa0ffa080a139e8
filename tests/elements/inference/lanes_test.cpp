// Frames that run side by side.
#include "engine/runtime/cores.h"
#include "tests/elements/inference/pipeline.h"
#include "tests/support/model_builder.h"

#include <future>

namespace onnxinfer::gst {
namespace {

using namespace std::chrono_literals;

/// Holds a worker at the end of a frame, where it lets go of the input.
class Gate {
public:
    GstBuffer *frame(float value)
    {
        value_ = value;
        return gst_buffer_new_wrapped_full(GstMemoryFlags(), &value_, sizeof value_, 0,
                                           sizeof value_, this, [](void *self) {
                                               auto &gate = *static_cast<Gate *>(self);
                                               gate.arrival_.set_value();
                                               gate.opened_.wait_for(30s);
                                           });
    }

    bool isReached(std::chrono::milliseconds patience = 20s) const
    {
        return arrived_.wait_for(patience) == std::future_status::ready;
    }

    void open() { opening_.set_value(); }

private:
    float value_ = 0;
    std::promise<void> arrival_, opening_;
    std::future<void> arrived_ = arrival_.get_future(), opened_ = opening_.get_future();
};

class Lanes : public testing::Test {
protected:
    static constexpr auto kWhile = 50ms;

    void SetUp() override
    {
        if (usableCores() < 2)
            GTEST_SKIP() << "there is only one core";
    }

    /// y = x + `other`, which is the constant `k` or the input `state`.
    std::string adder(const std::string &other, float k = 100) const
    {
        const TensorType one{DataType::Float32, {1}};
        test::ModelBuilder model;
        model.input("x", one).node("Add", {"x", other}, {"y"}).output("y", one);
        if (other == "k")
            model.constant("k", Tensor::of<float>({1}, {k}));
        else
            model.input(other, one);
        return models.file(fmt::format("{}{}.onnx", other, k), model.serialise());
    }

    void start(const std::string &settings)
    {
        harness.reset(gst_harness_new_parse(("onnxinfer threads=2 model=" + settings).c_str()));
        gst_harness_set_src_caps_str(harness.get(), "application/x-tensors");
    }

    void push(float value) const
    {
        gst_harness_push(harness.get(), gst_buffer_new_memdup(&value, sizeof value));
    }

    /// Frames 1 and 2 pile up behind frame 0, which then leaves.
    void fallBehind()
    {
        for (int i = 0; i < 3; ++i)
            gst_harness_push(harness.get(), gates[i].frame(float(i)));
        gates[0].open();
        pull(1);
    }

    std::vector<float> pull(int count) const
    {
        std::vector<float> values;
        while (count-- > 0) {
            const BufferPtr result(gst_harness_pull(harness.get()));
            values.push_back(result ? valuesOf<float>(result.get()).at(0) : NAN);
        }
        return values;
    }

    guint received() const { return gst_harness_buffers_received(harness.get()); }

    Models models;
    std::array<Gate, 4> gates;
    HarnessPtr harness;
};

TEST_F(Lanes, ALaterFrameMayFinishFirstButLeavesInItsTurn)
{
    start(adder("k"));
    fallBehind();
    gst_harness_push(harness.get(), gates[3].frame(3));
    EXPECT_TRUE(gates[1].isReached() && gates[2].isReached());
    EXPECT_FALSE(gates[3].isReached(kWhile)) << "both threads are taken";
    gates[2].open();
    EXPECT_TRUE(gates[3].isReached());
    EXPECT_EQ(received(), 1);
    gates[3].open();
    gates[1].open();
    EXPECT_THAT(pull(3), testing::ElementsAre(101, 102, 103));
}

TEST_F(Lanes, AFrameHasAllThreadsWhileTheModelKeepsUp)
{
    start(adder("k"));
    push(0);
    pull(1);
    for (int i = 1; i <= 2; ++i)
        gst_harness_push(harness.get(), gates[i].frame(float(i)));
    EXPECT_TRUE(gates[1].isReached());
    EXPECT_FALSE(gates[2].isReached(kWhile));
    gates[1].open();
    gates[2].open();
    EXPECT_THAT(pull(2), testing::ElementsAre(101, 102));
}

TEST_F(Lanes, FeedbackTakesOneFrameAtATime)
{
    start(adder("state") + " feedback=y:state");
    fallBehind();
    EXPECT_TRUE(gates[1].isReached());
    EXPECT_FALSE(gates[2].isReached(kWhile));
    gates[1].open();
    gates[2].open();
    EXPECT_THAT(pull(2), testing::ElementsAre(1, 3));
}

TEST_F(Lanes, AModelThatFillsHalfOfItsMemoryLimitGetsNoSecondLane)
{
    test::ModelBuilder model;
    model.input("x", {DataType::Float32, {1}}).output("y");
    model.constant("shape", Tensor::of<int64_t>({1}, {150'000}));
    model.node("Expand", {"x", "shape"}, {"wide"});
    model.node("ReduceMax", {"wide"}, {"y"});
    start(models.file("wide.onnx", model.serialise()) + " max-memory-mb=1");
    fallBehind();
    EXPECT_TRUE(gates[1].isReached());
    EXPECT_FALSE(gates[2].isReached(kWhile));
    gates[1].open();
    gates[2].open();
    EXPECT_THAT(pull(2), testing::ElementsAre(1, 2));
}

/// The parameter is what comes while two frames are in flight.
class LanesInFlight : public Lanes, public testing::WithParamInterface<std::string> {
protected:
    void act() const
    {
        if (GetParam() == "Drain") {
            gst_pad_peer_query(harness->srcpad, QueryPtr(gst_query_new_drain()).get());
        } else if (GetParam() == "Eos") {
            gst_harness_push_event(harness.get(), gst_event_new_eos());
        } else if (GetParam() == "Flush") {
            gst_harness_push_event(harness.get(), gst_event_new_flush_stop(TRUE));
            GstSegment segment;
            gst_segment_init(&segment, GST_FORMAT_TIME);
            gst_harness_push_event(harness.get(), gst_event_new_segment(&segment));
            push(3);
        } else {
            gst_harness_set_live(harness.get(), FALSE);
            const std::string file = adder("k", 200);
            const ObjectPtr<GstElement> infer(gst_harness_find_element(harness.get(), "onnxinfer"));
            g_object_set(infer.get(), "model", file.substr(1, file.size() - 2).c_str(), nullptr);
            push(3);
        }
    }
};

INSTANTIATE_TEST_SUITE_P(Two, LanesInFlight, testing::Values("Drain", "Eos", "Flush", "Swap"),
                         [](const auto &info) { return info.param; });

TEST_P(LanesInFlight, AreBothWaitedFor)
{
    start(adder("k"));
    fallBehind();
    EXPECT_TRUE(gates[1].isReached() && gates[2].isReached());
    if (GetParam() == "Flush")
        gst_harness_push_event(harness.get(), gst_event_new_flush_start());
    auto action = std::async(std::launch::async, [&] { act(); });
    gates[1].open();
    EXPECT_EQ(action.wait_for(kWhile), std::future_status::timeout);
    gates[2].open();
    action.wait();

    const std::vector<float> expected = GetParam() == "Flush"  ? std::vector<float>{103}
                                        : GetParam() == "Swap" ? std::vector<float>{101, 102, 203}
                                                               : std::vector<float>{101, 102};
    EXPECT_EQ(pull(std::ssize(expected)), expected);
    EXPECT_EQ(received(), 1 + expected.size());
}

TEST_F(Lanes, FramesOfUnevenCostKeepTheirOrderAndTheirOwnResults)
{
    // Adds 1 to x, as many times as a scramble of x says.
    const TensorType one{DataType::Float32, {1}};
    test::ModelBuilder body;
    body.input("trip", {DataType::Int64, {}}).input("go", {DataType::Bool, {}}).input("sum", one);
    body.node("Add", {"sum", "one"}, {"next"}).output("go", DataType::Bool).output("next");
    test::ModelBuilder model;
    model.input("x", one).output("y", one).constant("one", Tensor::of<float>({1}, {1}));
    model.constant("modulus", Tensor::of<int64_t>({1}, {97}));
    model.node("Mul", {"x", "x"}, {"square"}).node("Cast", {"square"}, {"whole"}, {{"to", 7}});
    model.node("Mod", {"whole", "modulus"}, {"trips"});
    model.node("Loop", {"trips", "", "x"}, {"y"}).subgraph("body", body);
    start(models.file("uneven.onnx", model.serialise()));

    std::vector<float> expected;
    for (int x = 0; x < 500; ++x) {
        push(float(x));
        expected.push_back(float(x + x * x % 97));
    }
    EXPECT_EQ(pull(500), expected);
}

} // namespace
} // namespace onnxinfer::gst
