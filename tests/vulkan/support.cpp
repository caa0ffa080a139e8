#include "tests/vulkan/support.h"

#include <gtest/gtest.h>

#include <filesystem>

namespace onnxinfer::test {
namespace {

constexpr const char *kDriversVariable = "VK_DRIVER_FILES";

void expectNoValidationMessage()
{
    if (const std::string messages = takeValidationMessages(); !messages.empty())
        ADD_FAILURE() << "Vulkan's validation layer says:\n" << messages;
}

class ValidationListener final : public testing::EmptyTestEventListener {
    void OnEnvironmentsSetUpStart(const testing::UnitTest &) override
    {
        ASSERT_TRUE(std::getenv("ONNXINFER_TEST_GPU"))
            << "Run this with meson test, which sets up Vulkan for it.";
    }
    void OnTestStart(const testing::TestInfo &) override
    {
        expectNoValidationMessage();
        gpuControls().reset();
    }
    void OnTestEnd(const testing::TestInfo &) override { expectNoValidationMessage(); }
    void OnEnvironmentsTearDownEnd(const testing::UnitTest &) override
    {
        expectNoValidationMessage();
    }
};

[[maybe_unused]] const bool kListensToValidation = [] {
    // They write to the environment, so before there is a second thread.
    gpuControls();
    testing::UnitTest::GetInstance()->listeners().Append(new ValidationListener);
    return true;
}();

} // namespace

std::string takeValidationMessages()
{
    const auto &text = gpuControls().messages;
    return {text.data(), std::min<size_t>(gpuControls().messageBytes.exchange(0), text.size())};
}

VulkanDrivers::VulkanDrivers(int count)
{
    const char *usual = std::getenv(kDriversVariable);
    usual_ = usual ? usual : "";
    const auto beside = [&](const char *name) {
        return std::filesystem::path(usual_).replace_filename(name).string();
    };
    const std::array lists{beside("missing.json"), usual_,
                           usual_ + ":" + beside("second-lavapipe.json")};
    setenv(kDriversVariable, lists.at(count).c_str(), 1);
}

VulkanDrivers::~VulkanDrivers()
{
    setenv(kDriversVariable, usual_.c_str(), 1);
}

} // namespace onnxinfer::test
