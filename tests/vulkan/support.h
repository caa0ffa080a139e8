// For tests that use Vulkan. Link with vulkan_test_dep, and run with vulkan_test_env.
//
// They get lavapipe under the validation layer, synchronisation included. Any message from it fails
// the test, also if it comes from a child process. gpuControls() are reset before each test.
#pragma once

#include "tests/vulkan/controls.h"

#include <string>

namespace onnxinfer::test {

/// The validation layer's messages since the last call, which now fail no test.
std::string takeValidationMessages();

/// Changes the drivers that Vulkan finds, for instances that are created while it lasts.
class VulkanDrivers {
public:
    /// None, or lavapipe once or twice.
    explicit VulkanDrivers(int count);
    ~VulkanDrivers();
    VulkanDrivers(const VulkanDrivers &) = delete;
    VulkanDrivers &operator=(const VulkanDrivers &) = delete;

private:
    std::string usual_;
};

} // namespace onnxinfer::test
