// The trial in which a real GPU chooses each step's method.
#include "accelerators/gpu/program.h"
#include "accelerators/gpu/tuning.h"
#include "engine/base/cache.h"
#include "tests/gpu/loaded_model.h"

namespace onnxinfer::test {
namespace {

using namespace std::chrono_literals;

class Tuning : public LoadedModel {
protected:
    Tuning() { gpuControls().pose = Pose::Discrete; }

    /// Of loading the model and running it once.
    uint64_t submissionsFor(std::string_view settings = "device=gpu")
    {
        gpuControls().submissions = 0;
        EXPECT_EQ(expectRight(settings), "gpu");
        return gpuControls().submissions;
    }

    std::filesystem::path winnersFile() const
    {
        return onlyCachedFile("vulkan-methods").lexically_relative(cacheFolder());
    }

    /// For the weights, the other constants, and the run.
    static constexpr uint64_t kUntuned = 3;
    /// The first byte of the kept winners.
    static constexpr char kAllTried = 12;
};

TEST_F(Tuning, HappensOnceForEachDriverAndModel)
{
    EXPECT_GT(submissionsFor(), kUntuned);
    EXPECT_EQ(submissionsFor(), kUntuned);
    gpuControls().pose = Pose::Pi5;
    EXPECT_GT(submissionsFor(), kUntuned);
}

TEST_F(Tuning, IsLeftToRealGpus)
{
    gpuControls().pose = Pose::Own;
    EXPECT_EQ(submissionsFor(), kUntuned);
}

TEST_F(Tuning, TheKeptWinnersAreWhatRuns)
{
    submissionsFor();
    std::set<std::string> kernels;
    for (char method = 0; method < kAllTried; ++method) {
        writeCached(winnersFile(), std::string{kAllTried, method});
        ChosenDevice model = open("device=gpu");
        const Tensors inputs{random.tensor({4, 8})};
        model.runner.jobFor(typesOf(inputs))
            .run(inputs, {}, {.step = [&](const Node &, std::string_view kernel, double) {
                     kernels.emplace(kernel);
                 }});
    }
    EXPECT_THAT(kernels, testing::ElementsAre("staged", "tiled"));
}

TEST_F(Tuning, HappensAgainIfTheKeptWinnersDoNotFit)
{
    submissionsFor();
    for (const std::string &winners :
         {std::string{kAllTried, 100}, {kAllTried, -1}, {kAllTried, 0, 0}, {0, 0}}) {
        writeCached(winnersFile(), winners);
        EXPECT_GT(submissionsFor(), kUntuned);
        EXPECT_EQ(submissionsFor(), kUntuned);
    }
}

TEST_F(Tuning, PassesOverMethodsThatTheDriverRefusesOrGetsWrong)
{
    // Enough rows that computing only the first is by far the fastest.
    for (auto *limit : {&gpuControls().largestCompiledGroup, &gpuControls().largestSoundGroup}) {
        std::filesystem::remove_all(cacheFolder());
        *limit = gpu::kUsualGroup;
        ChosenDevice model = open("device=gpu");
        EXPECT_EQ(expectRight(model.runner, 4096), "gpu");
        EXPECT_EQ(readCached(winnersFile()), (std::string{kAllTried, 0}));
        *limit = 0;
    }
}

TEST_F(Tuning, StopsOnceItsTimeIsSpentAndGoesOnInTheNextProcess)
{
    const auto context = gpu::Context::open(-1);
    const auto loadWith = [&](gpu::Tuner &tuner, int64_t rows) {
        const Graph graph =
            optimised(*load(oneNode("MatMul", {floats({rows, 8})}, {random.tensor({8, 8})})));
        const gpu::Program program(context, graph, {1 << 20, false, 4096, 4, 2},
                                   std::bind_front(&gpu::Tuner::choose, &tuner));
    };
    for (const char tried : {2, 3}) {
        gpu::Tuner tuner(1ms);
        loadWith(tuner, 4);
        loadWith(tuner, 5);
        EXPECT_EQ(readCached(winnersFile()).value_or("?")[0], tried);
    }
}

} // namespace
} // namespace onnxinfer::test
