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

    /// One for the weights, and one for the run.
    static constexpr uint64_t kUntuned = 2;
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
    for (const char method : {0, 1, 2}) {
        writeCached(winnersFile(), std::string(1, method));
        ConfiguredModel model = open("device=gpu");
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
         {std::string(1, 100), std::string(1, -1), std::string(2, 0)}) {
        writeCached(winnersFile(), winners);
        EXPECT_GT(submissionsFor(), kUntuned);
        EXPECT_EQ(submissionsFor(), kUntuned);
    }
}

TEST_F(Tuning, EndsOnceItsTimeIsSpent)
{
    const auto context = gpu::Context::open(-1);
    gpu::Tuner tuner(1ms);
    const auto submissionsWith = [&](int64_t rows) {
        const Graph graph =
            optimised(*load(oneNode("MatMul", {floats({rows, 8})}, {random.tensor({8, 8})})));
        gpuControls().submissions = 0;
        const gpu::Program program(context, graph, {1 << 20, false, 4096, 4, 2},
                                   std::bind_front(&gpu::Tuner::choose, &tuner));
        return gpuControls().submissions.load();
    };
    EXPECT_GT(submissionsWith(4), 1u);
    EXPECT_EQ(submissionsWith(5), 1u);
}

} // namespace
} // namespace onnxinfer::test
