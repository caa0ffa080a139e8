// reuse=true, beside a stream without it that is given the same frames.
#include "tests/elements/inference/pipeline.h"
#include "tests/support/model_builder.h"

#include <gst/app/app.h>
#include <nlohmann/json.hpp>

#include <cmath>
#include <numeric>

namespace onnxinfer::gst {
namespace {

using namespace ::testing;

/// A grey picture with some texture, and a square on it.
struct Shot {
    int square = 10;
    float light = 1;
    int pan = 0;
    int side = 96;
    int size = 6;

    BufferPtr frameAt(GstClockTime pts) const
    {
        std::vector<std::byte> pixels(size_t(side) * side);
        for (int y = 0; y < side; ++y) {
            for (int x = 0; x < side; ++x) {
                const bool isSquare = x >= square && x < square + size && y >= 40 && y < 40 + size;
                const int level = isSquare ? 250 : 60 + ((x + pan) / 5 + y / 7) % 3 * 50;
                pixels[size_t(y) * side + x] = std::byte(float(level) * light);
            }
        }
        BufferPtr frame = bufferOf(pixels);
        GST_BUFFER_PTS(frame.get()) = pts;
        return frame;
    }
};

class Reusing : public Test {
protected:
    /// Means of 3x3 pixels that lie `step` apart, in four layers, of pictures of any size.
    std::string blur(int64_t step = 1, float gain = 1) const
    {
        test::ModelBuilder model;
        model.input("v0", {DataType::Float32, {1, 1, kFreeAxis, kFreeAxis}});
        model.constant("w", Tensor::of({1, 1, 3, 3}, std::vector<float>(9, gain / 9)));
        for (int i = 0; i < 4; ++i)
            model.node("Conv", {fmt::format("v{}", i), "w"}, {fmt::format("v{}", i + 1)},
                       {{"pads", Shape(4, step)}, {"dilations", Shape(2, step)}});
        return models.file(fmt::format("blur-{}-{}.onnx", step, gain),
                           model.output("v4").serialise());
    }

    void start(const std::string &settings, const std::string &converting = "")
    {
        for (auto [pipeline, reuse] : {std::pair{&reusing, true}, {&plain, false}}) {
            *pipeline = std::make_unique<Pipeline>(
                fmt::format("appsrc name=in format=time ! tensorconvert name=convert scale=1 "
                            "fit=stretch {} ! onnxinfer name=infer device=cpu reuse={} model={} "
                            "! appsink name=out sync=false",
                            converting, reuse, settings));
            (*pipeline)->setState(GST_STATE_PLAYING);
        }
    }

    static std::vector<float> outputOf(const Pipeline &pipeline)
    {
        return valuesOf<float>(gst_sample_get_buffer(pipeline.pull().get()));
    }

    void push(const Shot &shot)
    {
        for (const Pipeline *pipeline : {reusing.get(), plain.get()}) {
            if (shot.side != side_)
                pipeline->setCaps(fmt::format(
                    "video/x-raw,format=GRAY8,width={0},height={0},framerate=25/1", shot.side));
            pipeline->push(shot.frameAt(time));
        }
        side_ = shot.side;
        time += period;
    }

    /// The most by which the two streams' next outputs differ.
    float nextError() const
    {
        const std::vector<float> got = outputOf(*reusing);
        const std::vector<float> expected = outputOf(*plain);
        float most = got.size() == expected.size() ? 0 : INFINITY;
        for (size_t i = 0; i < std::min(got.size(), expected.size()); ++i)
            most = std::max(most, std::abs(got[i] - expected[i]));
        return most;
    }

    struct Played {
        float error = 0;
        /// In frames that run in full.
        double work = 0;
    };

    Played play(int frames, const std::function<Shot(int)> &shotAt)
    {
        Played played{.work = -reusing->stats("infer")["computed"]};
        for (int frame = 0; frame < frames; ++frame) {
            push(shotAt(frame));
            played.error = std::max(played.error, nextError());
        }
        played.work += reusing->stats("infer")["computed"];
        return played;
    }

    void expectAWalkToBeRightAndCheap(int side = 96)
    {
        const auto [error, work] =
            play(20, [&](int frame) { return Shot{.square = 10 + 3 * frame, .side = side}; });
        EXPECT_LT(error, kRounding);
        EXPECT_LT(work, 10);
    }

    static constexpr float kRounding = 0.01f;
    Models models;
    std::unique_ptr<Pipeline> reusing;
    std::unique_ptr<Pipeline> plain;
    GstClockTime time = 0;
    GstClockTime period = 40 * GST_MSECOND;

private:
    int side_ = 0;
};

TEST_F(Reusing, RunsNothingForAFrameWithNoChange)
{
    start(blur());
    const auto [error, work] = play(20, [](int) { return Shot(); });
    EXPECT_EQ(error, 0);
    EXPECT_EQ(work, 1);
    EXPECT_THAT(reusing->stats("infer"),
                IsSupersetOf({Pair("repeated", 19.0), Pair("computed-share", 0.05)}));
    EXPECT_THAT(plain->stats("infer"),
                IsSupersetOf({Pair("repeated", 0.0), Pair("computed-share", 1.0)}));
    EXPECT_FALSE(reusing->hasWarned());
}

TEST_F(Reusing, FollowsWhatMovesThroughNewSizesAndSettings)
{
    start(blur());
    expectAWalkToBeRightAndCheap();
    expectAWalkToBeRightAndCheap(128);
    for (const auto &[property, value] : {std::pair{"scale", "0.5"}, {"video-direction", "90r"}}) {
        reusing->set("convert", property, value);
        plain->set("convert", property, value);
        expectAWalkToBeRightAndCheap(128);
    }
}

TEST_F(Reusing, TakesNothingFromTheModelBeforeASwap)
{
    start(blur());
    play(3, [](int) { return Shot(); });
    const std::string louder = blur(1, 2);
    for (const Pipeline *pipeline : {reusing.get(), plain.get()})
        pipeline->set("infer", "model", louder.substr(1, louder.size() - 2));
    expectAWalkToBeRightAndCheap();
    reusing->set("infer", "reuse", "false");
    EXPECT_DOUBLE_EQ(play(4, [](int) { return Shot(); }).work, 4);
}

TEST_F(Reusing, BeginsAnewAfterAFlush)
{
    start(blur());
    play(3, [](int) { return Shot(); });
    gst_element_send_event(reusing->element("in"), gst_event_new_flush_start());
    gst_element_send_event(reusing->element("in"), gst_event_new_flush_stop(TRUE));
    // Too faint to count as a change.
    EXPECT_LT(play(1, [](int) { return Shot{.light = 0.99f}; }).error, kRounding);
}

TEST_F(Reusing, MeasuresChangeAcrossFramesThatAreSkipped)
{
    start(blur(), "inference-interval=3");
    expectAWalkToBeRightAndCheap();
    EXPECT_EQ(reusing->stats("infer")["inferred"], 7);
}

TEST_F(Reusing, RunsInFullAfterACutAndWhileTheCameraMoves)
{
    start(blur());
    expectAWalkToBeRightAndCheap();
    const auto [error, work] = play(12, [](int frame) { return Shot{.pan = 2 + 2 * frame}; });
    EXPECT_LT(error, kRounding);
    EXPECT_DOUBLE_EQ(work, 12);
    play(12, [](int) { return Shot(); });
    expectAWalkToBeRightAndCheap();
}

TEST_F(Reusing, KeepsItsOrderWhileFramesPileUp)
{
    start(blur() + " threads=2");
    constexpr int frames = 120;
    for (int frame = 0; frame < frames; ++frame)
        push({.square = frame % 80, .pan = frame / 30 % 2 == 0 ? 2 * frame : 0});
    for (int frame = 0; frame < frames; ++frame)
        ASSERT_LT(nextError(), kRounding) << frame;
    EXPECT_LT(reusing->stats("infer")["computed-share"], 0.9);
}

TEST_F(Reusing, DoesNotDriftInASlowFade)
{
    start(blur());
    constexpr int frames = 1000;
    const auto [error, work] = play(frames, [](int frame) {
        return Shot{.light = 1 - 0.8f * float(frame) / frames, .side = 64};
    });
    EXPECT_LE(error, 8);
    EXPECT_LT(work, frames / 5);
}

TEST_F(Reusing, RefreshesWhatNeverCountsAsAChangeWithinTenSeconds)
{
    start(blur());
    play(1, [](int) { return Shot(); });
    const auto dimmer = [](int) { return Shot{.light = 0.99f}; };
    const auto stalePixels = [&] {
        push(dimmer(0));
        const std::vector<float> got = outputOf(*reusing);
        const std::vector<float> expected = outputOf(*plain);
        return std::transform_reduce(
            got.begin(), got.end(), expected.begin(), 0, std::plus(),
            [](float a, float b) { return std::abs(a - b) > 0.3f ? 1 : 0; });
    };
    EXPECT_GT(stalePixels(), 90 * 90);
    EXPECT_LT(play(249, dimmer).work, 1.3);
    // The rows at the edge of a band have read their stale neighbours, and mend in later rounds.
    EXPECT_LT(stalePixels(), 16 * 96);
    play(400, dimmer);
    EXPECT_LT(play(1, dimmer).error, kRounding);
}

TEST_F(Reusing, StopsForAModelThatLooksFurtherThanAnyHalo)
{
    start(blur(20));
    const auto flash = [](int frame) {
        return Shot{.square = frame % 2 == 0 ? 20 : 1000, .side = 128, .size = 20};
    };
    EXPECT_GT(play(4, flash).error, kRounding);
    play(30, flash);
    const auto [error, work] = play(20, flash);
    EXPECT_LT(error, kRounding);
    EXPECT_DOUBLE_EQ(work, 20);
}

TEST_F(Reusing, RunsInFullWhereTheLayersDoNotFit)
{
    // At 512x512 a value takes 1 MiB. The two streams share the limit.
    start(blur() + " max-memory-mb=9 threads=1");
    const auto [error, work] =
        play(3, [](int frame) { return Shot{.square = 10 * frame, .side = 512}; });
    EXPECT_LT(error, kRounding);
    EXPECT_DOUBLE_EQ(work, 3);
    EXPECT_TRUE(reusing->hasWarned("max-memory-mb"));
}

TEST_F(Reusing, GivesItsMemoryToAStreamThatNeedsIt)
{
    const std::string model = blur() + " max-memory-mb=18 threads=1";
    start(model);
    // Apart from the others, or its working memory would count whenever its runs overlap theirs.
    plain->setState(GST_STATE_NULL);
    plain->set("infer", "max-memory-mb", "100");
    plain->setState(GST_STATE_PLAYING);
    EXPECT_LT(play(3, [](int frame) { return Shot{.square = 10 * frame, .side = 512}; }).work, 2);
    EXPECT_FALSE(reusing->hasWarned());
    Pipeline large(fmt::format("videotestsrc num-buffers=1 ! video/x-raw,format=GRAY8,width=960,"
                               "height=960 ! tensorconvert scale=1 fit=stretch ! onnxinfer "
                               "device=cpu model={} ! fakesink",
                               model));
    large.run();
    EXPECT_THAT(large.errors, IsEmpty());
    EXPECT_LT(play(1, [](int) { return Shot{.side = 512}; }).error, kRounding);
    EXPECT_TRUE(reusing->hasWarned("max-memory-mb"));
}

TEST_F(Reusing, ChecksWhatItHasPatchedOnceTheSceneIsStill)
{
    start(blur(20));
    play(1, [](int) { return Shot{.square = 1000}; });
    EXPECT_GT(play(3, [](int) { return Shot(); }).error, 1);
    const auto [error, work] = play(30, [](int) { return Shot(); });
    EXPECT_LT(error, kRounding);
    EXPECT_NEAR(work, 1, 1e-9);
}

TEST_F(Reusing, GoesByFramesWhereTheirTimesStandStill)
{
    start(blur());
    period = 0;
    play(1, [](int) { return Shot(); });
    play(650, [](int) { return Shot{.light = 0.99f}; });
    EXPECT_LT(play(1, [](int) { return Shot{.light = 0.99f}; }).error, kRounding);
}

TEST_F(Reusing, KeepsStreamsOfOneModelApart)
{
    start(blur());
    plain->set("infer", "reuse", "true");
    expectAWalkToBeRightAndCheap();
    const auto outputFor = [&](const Pipeline &pipeline, int square) {
        pipeline.push(Shot{.square = square}.frameAt(time));
        return outputOf(pipeline);
    };
    const std::vector<float> left = outputFor(*reusing, 5);
    const std::vector<float> right = outputFor(*plain, 80);
    EXPECT_THAT(outputFor(*reusing, 80), Pointwise(FloatNear(kRounding), right));
    EXPECT_THAT(outputFor(*plain, 5), Pointwise(FloatNear(kRounding), left));
}

TEST_F(Reusing, RepeatsTheResultsOfCropsThatHaveNotChanged)
{
    Pipeline pipeline(fmt::format(
        "appsrc name=in format=time ! {} ! onnxinfer model={} reuse=true max-latency-ms=60000 ! "
        "tensordecode ! tensorconvert region=objects color-order=rgb scale=1 fit=stretch ! "
        "onnxinfer name=second model={} reuse=true batch-size=2 ! tensordecode ! {}",
        kConvert, models.quarters(), models.colours(), kJsonSink));
    pipeline.setCaps(rgbCaps(64, 64));
    pipeline.setState(GST_STATE_PLAYING);
    for (const int colour : {1, 1, 1, 2, 2}) {
        pipeline.push(solidFrame(64, 64, colour, time += period));
        EXPECT_EQ(column(pipeline.pullLine()["objects"], "/classes/0/class_id"),
                  Json({colour, colour}));
    }
    EXPECT_EQ(pipeline.stats("second")["repeated"], 3);
    EXPECT_TRUE(pipeline.hasWarned("batch-size has no effect"));
}

TEST_F(Reusing, RepeatsOnlyExactCopiesOfOtherTensors)
{
    Pipeline pipeline(fmt::format("appsrc name=in ! onnxinfer name=infer reuse=true model={} ! "
                                  "appsink name=out sync=false",
                                  models.echo({{DataType::Float32, {1}}})));
    pipeline.setState(GST_STATE_PLAYING);
    for (const float value : {1.0f, 1.0f, 1.0001f, 1.0001f, 1.0f}) {
        pipeline.push(bufferOf(std::as_bytes(std::span(&value, 1))));
        EXPECT_THAT(outputOf(pipeline), ElementsAre(value));
    }
    EXPECT_EQ(pipeline.stats("infer")["repeated"], 2);
}

TEST_F(Reusing, LeavesAModelWithStateAlone)
{
    test::ModelBuilder counter;
    counter.input("x", {DataType::Float32, {1}}).input("sum", {DataType::Float32, {1}});
    counter.node("Add", {"x", "sum"}, {"next"}).output("next");
    Pipeline pipeline(fmt::format("appsrc name=in ! onnxinfer reuse=true feedback=next:sum "
                                  "model={} ! appsink name=out sync=false",
                                  models.file("counter.onnx", counter.serialise())));
    pipeline.setState(GST_STATE_PLAYING);
    for (const float one = 1; const float sum : {1.0f, 2.0f, 3.0f}) {
        pipeline.push(bufferOf(std::as_bytes(std::span(&one, 1))));
        EXPECT_THAT(outputOf(pipeline), ElementsAre(sum));
    }
    EXPECT_TRUE(pipeline.hasWarned("reuse has no effect"));
}

} // namespace
} // namespace onnxinfer::gst
