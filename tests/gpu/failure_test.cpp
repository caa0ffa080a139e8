// A GPU that fails costs one report and no result, or is an Error if fallback is off.
#include "tests/gpu/loaded_model.h"

#include <thread>

namespace onnxinfer::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class GpuFailure : public LoadedModel {
protected:
    /// Has each of the events that a sound load and run count be the first to fail.
    void failAtEach(const std::atomic<uint64_t> &count, void (GpuControls::*fail)(uint64_t),
                    const char *cause)
    {
        const uint64_t before = count;
        ASSERT_THAT(expectRight("device=gpu"), mentions("gpu"));
        const uint64_t events = count - before;
        ASSERT_GT(events, 1u);
        for (uint64_t nth = 1; nth <= events; ++nth) {
            SCOPED_TRACE(nth);
            (gpuControls().*fail)(nth);
            EXPECT_EQ(expectRight("device=gpu"), "cpu");
            EXPECT_THAT(reports, ElementsAre(mentions("gpu: ", cause)));

            (gpuControls().*fail)(nth);
            EXPECT_THAT(refusal([&] { expectRight("device=gpu fallback=false"); }),
                        mentions("cannot run on the gpu", cause, "allow fallback"));
            EXPECT_THAT(reports, IsEmpty());
        }
    }
};

TEST_F(GpuFailure, AtStart)
{
    gpuControls().refusesDevices = true;
    EXPECT_EQ(expectRight("device=gpu"), "cpu");
    EXPECT_THAT(reports, ElementsAre(mentions("cannot open llvmpipe", "did not start")));
    EXPECT_THAT(refusal([&] { open("device=gpu fallback=false"); }), mentions("did not start"));
}

TEST_F(GpuFailure, AtEachAllocation)
{
    failAtEach(gpuControls().allocations, &GpuControls::runOutOfMemory, "out of memory");
}

TEST_F(GpuFailure, AtEachSubmissionOfAModelInThreePartitions)
{
    ModelBuilder()
        .input("x", floats({kFreeAxis, 8}))
        .constant("w", random.tensor({8, 8}))
        .node("MatMul", {"x", "w"}, {"a"})
        .constant("axis", Tensor::of<int64_t>({}, {0}))
        .node("CumSum", {"a", "axis"}, {"b"})
        .node("MatMul", {"b", "w"}, {"y"})
        .output("y")
        .save(file);
    ASSERT_EQ(expectRight("device=gpu"), "gpu cpu gpu");
    failAtEach(gpuControls().submissions, &GpuControls::loseDevice, "was lost");
}

TEST_F(GpuFailure, InALaterRunTurnsEveryShapeAndSiblingToTheCpu)
{
    ChosenDevice model = open("device=gpu");
    Runner sibling = model.runner.sibling();
    EXPECT_EQ(expectRight(model.runner), "gpu");
    EXPECT_EQ(expectRight(sibling), "gpu");
    EXPECT_EQ(expectRight(sibling, 5), "gpu");

    gpuControls().loseDevice();
    EXPECT_EQ(expectRight(model.runner), "cpu");
    for (const int64_t rows : {4, 5, 6})
        EXPECT_EQ(expectRight(sibling, rows), "cpu");
    EXPECT_EQ(sibling.accelerator()->device(), "cpu");
    EXPECT_THAT(reports, ElementsAre(mentions("was lost")));
}

TEST_F(GpuFailure, AmongRunsSideBySideIsReportedOnce)
{
    const ChosenDevice model = open("device=gpu");
    gpuControls().loseDevice(20);
    const auto runMany = [&](uint64_t seed) {
        Runner runner = model.runner.sibling();
        Random own(seed);
        for (int run = 0; run < 30; ++run) {
            const Tensors inputs{own.tensor({4, 8})};
            EXPECT_EQ(difference(runner.jobFor(typesOf(inputs)).run(inputs).value_or(Tensors()),
                                 runOnReference(runner.model(), inputs), {1e-5, 1e-5}),
                      "");
        }
    };
    {
        const std::array threads{std::jthread(runMany, 0), std::jthread(runMany, 1),
                                 std::jthread(runMany, 2)};
    }
    EXPECT_THAT(reports, ElementsAre(mentions("was lost")));
}

TEST_F(GpuFailure, LeavesTheNextModelANewDevice)
{
    ChosenDevice first = open("device=gpu");
    gpuControls().loseDevice();
    EXPECT_EQ(expectRight(first.runner), "cpu");
    gpuControls().lostAtSubmission = 0;
    EXPECT_EQ(expectRight("device=gpu"), "gpu");
    EXPECT_EQ(gpuControls().devices, 2u);
}

TEST_F(GpuFailure, AnInterruptedRunIsNone)
{
    ChosenDevice model = open("device=gpu");
    const Tensors inputs{random.tensor({4, 8})};
    // After the first comes another run. The last is destroyed with its queries in flight.
    for (const bool isLast : {false, true}) {
        Job &job = model.runner.jobFor(typesOf(inputs));
        const std::stop_source stop;
        gpuControls().stalledWaits = 0;
        gpuControls().stalls = true;
        const std::jthread stopper([&] {
            while (gpuControls().stalledWaits == 0)
                std::this_thread::yield();
            stop.request_stop();
        });
        const Profiler profiler = [](const Node &, std::string_view, double) {};
        EXPECT_FALSE(job.run(inputs, stop.get_token(), {.step = isLast ? profiler : nullptr}));
        gpuControls().stalls = false;
        if (!isLast) {
            EXPECT_EQ(expectRight(model.runner), "gpu");
        }
    }
    EXPECT_THAT(reports, IsEmpty());
}

} // namespace
} // namespace onnxinfer::test
