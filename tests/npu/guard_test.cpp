// A vendor's runtime that gives wrong numbers of the usual size.
#include "tests/engine/detector_stream.h"
#include "tests/engine/on_device.h"
#include "tests/npu/runtimes.h"
#include "tests/support/files.h"
#include "tests/support/refusal.h"

#include <gmock/gmock.h>

namespace onnxinfer::test {
namespace {

class WrongRuntime : public testing::TestWithParam<std::string> {
protected:
    void SetUp() override { REQUIRE_LIBRARY("ONNXINFER_TEST_RUNTIME"); }

    Runner runner()
    {
        const std::string settings =
            fmt::format("device={} provider={} runtime-library={}", GetParam(),
                        GetParam() == "gpu" ? "tensorrt" : "vsinpu", standIn("vsinpu"));
        return loadOnDevice(DetectorStream::model().save(folder_.path() / "m.onnx"), settings,
                            [this](const auto &event) { reports_.push_back(event.reason); })
            .runner;
    }

    void expectOneReport() const
    {
        EXPECT_THAT(reports_, testing::ElementsAre(mentions("gave wrong results", "scores")));
    }

private:
    ScratchFolder folder_;
    std::vector<std::string> reports_;
};

INSTANTIATE_TEST_SUITE_P(, WrongRuntime, testing::Values("auto", "gpu", "npu"),
                         [](const auto &test) { return test.param; });

TEST_P(WrongRuntime, WrongScoresAloneAreCaughtAtOnce)
{
    const SetVariable fault("ONNXINFER_TEST_FAULT", "scores 1");
    EXPECT_EQ(DetectorStream(runner()).wrongUntilCaught(), 0);
    expectOneReport();
}

TEST_P(WrongRuntime, WrongScoresFromFrame500AreCaught)
{
    const SetVariable fault("ONNXINFER_TEST_FAULT", "scores 500");
    DetectorStream stream(runner());
    stream.expectRightOnDevice(499);
    EXPECT_GT(stream.wrongUntilCaught(), 0);
    expectOneReport();
}

} // namespace
} // namespace onnxinfer::test
