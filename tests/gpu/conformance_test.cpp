// The recorded cases of ONNX and of the test data, with all that the GPU takes on the GPU.
#include "tests/engine/cases.h"
#include "tests/gpu/gpu_harness.h"
#include "tests/support/files.h"

#include <fmt/core.h>

#include <cmath>

namespace onnxinfer::test {
namespace {

class Tally {
public:
    explicit Tally(const char *manner) : manner_(manner) {}

    /// With all inputs after the first `free` made constants.
    void run(const Case &example, size_t free)
    {
        SCOPED_TRACE(manner_);
        expectPass(example, [&](const Case &) { judge(example, free); });
    }

    /// So that refusing everything does not pass. A sample may miss these shares by three standard
    /// deviations.
    void expectOnGpu(double wholly, double atAll) const
    {
        fmt::print("{} cases passed {}: {} wholly on the GPU, {} partly\n", passed_, manner_,
                   wholly_, partly_);
        const double slack = 1.5 * std::sqrt(passed_);
        EXPECT_GT(wholly_, std::max(wholly * passed_ - slack, 0.0));
        EXPECT_GT(wholly_ + partly_, atAll * passed_ - slack);
    }

private:
    void judge(const Case &example, size_t free)
    {
        bool usesCpu = false;
        const Observer observer{
            .beginPlan = [&](const Plan &plan) { usesCpu |= devicesOf(plan) != "gpu"; },
            .beginAlone = [&](const auto &) { usesCpu = true; }};
        const uint64_t before = runsOn(accelerators_);
        const auto [model, inputs] = example.withConstants(free);
        const std::string how = difference(runOn(accelerators_, *model, inputs, observer),
                                           example.read("output"), example.tolerance);
        if (!how.empty())
            throw std::logic_error(how);
        ++passed_;
        if (runsOn(accelerators_) > before)
            ++(usesCpu ? partly_ : wholly_);
    }

    const char *manner_;
    Accelerators accelerators_ = eagerGpuThenCpu();
    int passed_ = 0;
    int wholly_ = 0;
    int partly_ = 0;
};

/// --gtest_random_seed chooses another sample.
std::vector<Case> sampleOf(const std::vector<Case> &cases, int oneIn)
{
    std::vector<Case> sample;
    for (size_t i = GTEST_FLAG_GET(random_seed) % oneIn; i < cases.size(); i += oneIn)
        sample.push_back(cases[i]);
    return sample;
}

TEST(RecordedCases, RunRightOnTheGpu)
{
    REQUIRE_TEST_DATA(cases, "cases/run");
    Tally tally("as recorded");
    for (const Case &example : sampleOf(recordedCases(cases), thinning(2)))
        tally.run(example, SIZE_MAX);
    tally.expectOnGpu(0.77, 0.96);
}

TEST_P(OnnxBackendSuite, RunsRightOnTheGpu)
{
    Tally asRecorded("as recorded");
    Tally withConstants("with weights and shapes constant");
    // Most time goes to the smaller suite, under the tighter limits.
    const bool isFavoured =
        GetParam().cases == onnxSuites()[0].cases && gpuControls().pose == Pose::Pi5;
    for (const Case &example : sampleOf(numeric, thinning(isFavoured ? 5 : 40))) {
        asRecorded.run(example, SIZE_MAX);
        withConstants.run(example, 1);
    }
    asRecorded.expectOnGpu(0.46, 0.67);
    withConstants.expectOnGpu(0.58, 0.78);
}

INSTANTIATE_TEST_SUITE_P(, OnnxBackendSuite, testing::ValuesIn(onnxSuites()),
                         testing::PrintToStringParamName());

} // namespace
} // namespace onnxinfer::test
