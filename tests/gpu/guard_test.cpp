// A GPU whose driver gives wrong numbers of the usual size.
#include "engine/base/cache.h"
#include "tests/engine/detector_stream.h"
#include "tests/gpu/loaded_model.h"

namespace onnxinfer::test {
namespace {

using testing::ElementsAre;

class WrongGpu : public LoadedModel {
protected:
    WrongGpu()
    {
        DetectorStream::model().save(file);
        gpuControls().watchedFloats = DetectorStream::kCoordinates + DetectorStream::kScores;
    }

    static void mixUpScores() { gpuControls().sortedFloats = DetectorStream::kScores; }

    void expectCaughtAtOnce(Runner runner) const
    {
        EXPECT_EQ(DetectorStream(std::move(runner)).wrongUntilCaught(), 0);
        EXPECT_THAT(reports, ElementsAre(mentions("gpu: ", "gave wrong results", "scores")));
    }

    void expectCaughtAfterFrame500(Runner runner) const
    {
        DetectorStream stream(std::move(runner));
        stream.expectRightOnDevice(499);
        mixUpScores();
        EXPECT_GT(stream.wrongUntilCaught(), 0);
        EXPECT_THAT(reports, ElementsAre(mentions("gpu: ", "gave wrong results", "scores")));
    }
};

TEST_F(WrongGpu, WrongScoresAloneAreCaughtAtOnce)
{
    mixUpScores();
    expectCaughtAtOnce(open("device=gpu").runner);
}

TEST_F(WrongGpu, WrongScoresAloneAreCaughtAtOnceUnderAuto)
{
    gpuControls().pose = Pose::Integrated;
    mixUpScores();
    expectCaughtAtOnce(open("device=auto").runner);
}

TEST_F(WrongGpu, WrongScoresFromFrame500AreCaught)
{
    expectCaughtAfterFrame500(open("device=gpu").runner);
}

TEST_F(WrongGpu, WrongScoresFromFrame500AreCaughtUnderAuto)
{
    gpuControls().pose = Pose::Integrated;
    // Lavapipe would lose the race.
    open("device=auto");
    writeCached(onlyCachedFile("races").lexically_relative(cacheFolder()), "1it won");
    expectCaughtAfterFrame500(open("device=auto").runner);
}

TEST_F(WrongGpu, AModelThatMovesToAnotherDeviceIsStillChecked)
{
    const Runner first = open("device=gpu").runner;
    const Accelerator &accelerator = *first.accelerator();
    mixUpScores();
    expectCaughtAtOnce(first.movedTo(accelerator.movedTo(accelerator.domain())));
}

using GpuRanking = LoadedModel;

TEST_F(GpuRanking, WhatComesBeforeItIsCompared)
{
    for (const std::string ranking : {"ArgMax", "TopK"}) {
        SCOPED_TRACE(ranking);
        ModelBuilder model;
        model.input("x", floats({kFreeAxis, 8}))
            .constant("w", random.tensor({8, 8}))
            .constant("k", list({3}))
            .node("MatMul", {"x", "w"}, {"scores"});
        if (ranking == "ArgMax")
            model.node(ranking, {"scores"}, {"y"}, {{"axis", int64_t{1}}});
        else
            model.node(ranking, {"scores", "k"}, {"best", "y"});
        model.output("y", DataType::Int64).save(file);

        gpuControls().skipsShaders = false;
        EXPECT_THAT(expectRight("device=gpu"), testing::StartsWith("gpu"));
        gpuControls().skipsShaders = true;
        EXPECT_EQ(expectRight("device=gpu"), "cpu");
        EXPECT_THAT(reports, ElementsAre(mentions("gave wrong results")));
    }
}

} // namespace
} // namespace onnxinfer::test
