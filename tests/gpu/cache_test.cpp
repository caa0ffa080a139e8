// The pipeline cache on disk.
#include "engine/base/file.h"
#include "tests/gpu/loaded_model.h"

#include <fstream>

namespace onnxinfer::test {
namespace {

class PipelineCache : public LoadedModel {
protected:
    /// Whether the driver of a new device is given anything.
    bool isUsed()
    {
        EXPECT_EQ(expectRight("device=gpu"), "gpu");
        return gpuControls().cacheBytes > 0;
    }
};

TEST_F(PipelineCache, ReachesTheNextDevice)
{
    EXPECT_FALSE(isUsed());
    EXPECT_TRUE(isUsed());
}

TEST_F(PipelineCache, IsKeptFromTheDriverWhenDamagedAndThenRewritten)
{
    isUsed();
    const std::filesystem::path cached = onlyCachedFile("vulkan");
    const std::string sound = readFile(cached, "cache", 1 << 28);
    std::string flipped = sound;
    flipped.back() ^= 1;
    for (const std::string &damaged : {flipped, sound.substr(0, sound.size() - 1), std::string()}) {
        std::ofstream(cached, std::ios::binary) << damaged;
        EXPECT_FALSE(isUsed());
        EXPECT_TRUE(isUsed());
    }
}

TEST_F(PipelineCache, StopsGrowingAtItsSizeAndBeginsAgainInTheNextProcess)
{
    {
        ChosenDevice model = open("device=gpu");
        // Sizes that share no pipeline.
        expectRight(model.runner, 1);
        gpuControls().claimedCacheBytes = mebibytes(257);
        expectRight(model.runner, 5);
        EXPECT_GT(gpuControls().cachedPipelines.exchange(0), 1u);
        EXPECT_EQ(expectRight(model.runner, 4096), "gpu");
        EXPECT_EQ(gpuControls().cachedPipelines, 0u);
    }
    gpuControls().claimedCacheBytes = 0;
    EXPECT_FALSE(isUsed());
    EXPECT_TRUE(isUsed());
}

TEST_F(PipelineCache, NeedNotBeWritable)
{
    std::ofstream(cacheFolder()) << "a file where the folder should be";
    EXPECT_FALSE(isUsed());
    EXPECT_FALSE(isUsed());
}

} // namespace
} // namespace onnxinfer::test
