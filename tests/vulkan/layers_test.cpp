// That the checks behind every GPU test can fail.
#include "accelerators/gpu/vulkan/commands.h"
#include "tests/vulkan/support.h"

#include <gmock/gmock.h>

namespace onnxinfer::test {
namespace {

using gpu::Buffer;
using gpu::Commands;
using gpu::Context;
using testing::ContainsRegex;
using testing::HasSubstr;

/// Without the barrier that Commands would add.
void fillBuffer(const Commands &commands, const Buffer &buffer)
{
    buffer.context()->api().vkCmdFillBuffer(commands.handle(), buffer.whole().buffer, 0,
                                            buffer.size(), 0);
}

void askForStorageBuffers(uint32_t count)
{
    const auto context = Context::open(-1);
    const VolkDeviceTable &api = context->api();
    const VkDescriptorSetLayoutBinding binding{0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, count,
                                               VK_SHADER_STAGE_COMPUTE_BIT};
    const gpu::Owned<VkDescriptorSetLayout> set(
        *context, api.vkCreateDescriptorSetLayout, api.vkDestroyDescriptorSetLayout,
        VkDescriptorSetLayoutCreateInfo{.sType =
                                            VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                        .bindingCount = 1,
                                        .pBindings = &binding});
    const gpu::Owned<VkPipelineLayout> layout(
        *context, api.vkCreatePipelineLayout, api.vkDestroyPipelineLayout,
        VkPipelineLayoutCreateInfo{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                   .setLayoutCount = 1,
                                   .pSetLayouts = &set.get()});
}

TEST(TestLayers, ReportAMissingBarrier)
{
    const auto context = Context::open(-1);
    const Buffer buffer(context, 64);
    Commands commands(context);
    commands.begin();
    fillBuffer(commands, buffer);
    commands.barrier();
    fillBuffer(commands, buffer);
    EXPECT_EQ(takeValidationMessages(), "");
    fillBuffer(commands, buffer);
    EXPECT_THAT(takeValidationMessages(), ContainsRegex("WRITE.AFTER.WRITE"));
}

TEST(TestLayers, ReportAHazardBetweenSubmissions)
{
    const auto context = Context::open(-1);
    const Buffer buffer(context, 64);
    Commands first(context);
    Commands second(context);
    for (Commands *commands : {&first, &second}) {
        const VkCommandBufferBeginInfo info{VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
        context->api().vkBeginCommandBuffer(commands->handle(), &info);
        fillBuffer(*commands, buffer);
        commands->end();
        commands->submit();
    }
    EXPECT_THAT(takeValidationMessages(), ContainsRegex("WRITE.AFTER.WRITE"));
}

TEST(TestLayers, HaveThePi5sLimitsEnforced)
{
    askForStorageBuffers(9);
    gpuControls().pose = Pose::Pi5;
    askForStorageBuffers(8);
    EXPECT_EQ(takeValidationMessages(), "");
    askForStorageBuffers(9);
    EXPECT_THAT(takeValidationMessages(), HasSubstr("maxPerStageDescriptorStorageBuffers"));
}

TEST(TestLayers, PoseThePi5sUncachedMemoryWhichBuffersMakeDoWith)
{
    gpuControls().pose = Pose::Pi5;
    const auto context = Context::open(-1);
    VkPhysicalDeviceMemoryProperties memory{};
    vkGetPhysicalDeviceMemoryProperties(context->hardware().handle, &memory);
    for (const VkMemoryType &type : std::span(memory.memoryTypes, memory.memoryTypeCount))
        EXPECT_EQ(type.propertyFlags & VK_MEMORY_PROPERTY_HOST_CACHED_BIT, 0u);

    const std::array written{std::byte{3}, std::byte{1}, std::byte{4}, std::byte{2}};
    std::array<std::byte, 4> read{};
    const Buffer buffer(context, written.size());
    buffer.write(0, written);
    buffer.read(0, read);
    EXPECT_EQ(read, written);
}

TEST(TestLayers, PoseEachDeviceApart)
{
    const VulkanDrivers two(2);
    gpuControls().otherPose = Pose::Discrete;
    EXPECT_TRUE(Context::open(0)->hardware().isSoftware());
    EXPECT_EQ(Context::open(1)->hardware().properties.deviceType,
              VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU);
}

TEST(TestLayers, FailFromTheCallThatIsAskedFor)
{
    gpuControls().refusesDevices = true;
    EXPECT_THROW(Context::open(-1), DeviceFailure);
    gpuControls().refusesDevices = false;

    const auto context = Context::open(-1);
    const Buffer buffer(context, 4);
    gpuControls().runOutOfMemory(2);
    EXPECT_NO_THROW(Buffer(context, 4));
    EXPECT_THROW(Buffer(context, 4), DeviceFailure);
    gpuControls().fullAtAllocation = 0;

    const std::array<std::byte, 4> bytes{};
    gpuControls().loseDevice(2);
    EXPECT_NO_THROW(buffer.write(0, bytes));
    EXPECT_THROW(buffer.write(0, bytes), DeviceFailure);
    EXPECT_TRUE(context->isLost());
}

TEST(MustFail, ForLeavingAMessage)
{
    gpuControls().pose = Pose::Pi5;
    askForStorageBuffers(9);
}

} // namespace
} // namespace onnxinfer::test
