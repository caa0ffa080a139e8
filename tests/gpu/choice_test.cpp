// Which device `device` and `device-index` lead to.
#include "engine/base/cache.h"
#include "tests/gpu/loaded_model.h"

namespace onnxinfer::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

using DeviceChoice = LoadedModel;

TEST_F(DeviceChoice, AutoNeverOpensASoftwareGpu)
{
    EXPECT_EQ(expectRight("device=auto"), "cpu");
    EXPECT_EQ(gpuControls().devices, 0u);
    EXPECT_THAT(reports, IsEmpty());
}

TEST_F(DeviceChoice, CpuOpensNoGpu)
{
    gpuControls().pose = Pose::Discrete;
    EXPECT_EQ(expectRight("device=cpu"), "cpu");
    EXPECT_EQ(gpuControls().devices, 0u);
}

TEST_F(DeviceChoice, AutoRacesARealGpuOnceForEachSetting)
{
    gpuControls().pose = Pose::Integrated;
    const std::string reason = open("").reason;
    EXPECT_THAT(reason, mentions("a trial took", "Posed integrated GPU", "on the CPU"));
    EXPECT_GT(gpuControls().submissions.exchange(0), 0u);

    EXPECT_EQ(open("").reason, reason);
    EXPECT_EQ(gpuControls().submissions, 0u);

    open("precision=fp16");
    EXPECT_GT(gpuControls().submissions.exchange(0), 0u);
    gpuControls().pose = Pose::Discrete;
    EXPECT_THAT(open("").reason, mentions("Posed discrete GPU"));
}

TEST_F(DeviceChoice, AutoFollowsTheVerdict)
{
    gpuControls().pose = Pose::Discrete;
    open("");
    const auto verdict = onlyCachedFile("races").lexically_relative(cacheFolder());
    writeCached(verdict, "1it won");
    EXPECT_EQ(expectRight(""), "gpu");
    writeCached(verdict, "0it lost");
    EXPECT_EQ(expectRight(""), "cpu");
    EXPECT_THAT(reports, IsEmpty());
}

TEST_F(DeviceChoice, AutoWarnsOfAGpuThatGivesWrongResults)
{
    gpuControls().pose = Pose::Discrete;
    gpuControls().skipsShaders = true;
    EXPECT_EQ(expectRight(""), "cpu");
    EXPECT_THAT(reports, ElementsAre(mentions("Posed discrete GPU gave wrong results")));
}

TEST_F(DeviceChoice, AutoWarnsOfAGpuThatFailsInTheRace)
{
    gpuControls().pose = Pose::Discrete;
    gpuControls().loseDevice(2);
    EXPECT_EQ(expectRight(""), "cpu");
    EXPECT_THAT(reports, ElementsAre(mentions("was lost")));
}

TEST_F(DeviceChoice, TheLikeliestToBeFastestUnlessAnIndexIsGiven)
{
    const VulkanDrivers two(2);
    const auto hardware = [&](Pose first, Pose second, const std::string &settings = "") {
        gpuControls().pose = first;
        gpuControls().otherPose = second;
        return open("device=gpu " + settings).runner.accelerator()->description();
    };
    EXPECT_EQ(hardware(Pose::Own, Pose::Integrated), "Posed integrated GPU");
    EXPECT_EQ(hardware(Pose::Integrated, Pose::Discrete), "Posed discrete GPU");
    EXPECT_EQ(hardware(Pose::Discrete, Pose::Integrated), "Posed discrete GPU");
    EXPECT_EQ(hardware(Pose::Discrete, Pose::Pi5, "device-index=1"), "Posed Raspberry Pi 5");
    EXPECT_THAT(hardware(Pose::Own, Pose::Discrete, "device-index=0"), mentions("llvmpipe"));
}

TEST_F(DeviceChoice, AnIndexPastTheLastListsThoseThatThereAre)
{
    gpuControls().pose = Pose::Pi5;
    EXPECT_EQ(expectRight("device=gpu device-index=1"), "cpu");
    EXPECT_THAT(reports, ElementsAre(mentions("no GPU 1", "0 for Posed Raspberry Pi 5")));
}

TEST_F(DeviceChoice, WithNoDriverOnlyAskingForTheGpuIsReported)
{
    const VulkanDrivers none(0);
    EXPECT_EQ(expectRight("device=auto fallback=false"), "cpu");
    EXPECT_THAT(reports, IsEmpty());
    EXPECT_EQ(expectRight("device=gpu"), "cpu");
    EXPECT_THAT(reports, ElementsAre(mentions("no Vulkan driver", "mesa-vulkan-drivers")));
    EXPECT_THAT(refusal([&] { open("device=gpu fallback=false"); }), mentions("no Vulkan driver"));
}

} // namespace
} // namespace onnxinfer::test
