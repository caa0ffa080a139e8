// Shaders, specialised and compiled by the driver.
#pragma once

#include "accelerators/gpu/vulkan/context.h"

#include <filesystem>
#include <map>
#include <span>

namespace onnxinfer::gpu {

/// SPIR-V, which lasts as long as the program.
using Shader = std::span<const uint32_t>;
/// The specialisation constants from 0 on, of 32 bits each.
using Constants = std::vector<uint32_t>;

struct Specialisation {
    Shader shader;
    Constants constants;
    /// Only on a device that was opened with a MatrixUnit.
    bool needsFullSubgroups = false;

    bool operator<(const Specialisation &other) const
    {
        return shader.data() != other.shader.data()
                   ? std::less()(shader.data(), other.shader.data())
                   : constants < other.constants;
    }
};

using Pipeline = std::shared_ptr<const Owned<VkPipeline>>;

/// Most pipelines of a trial are never used again, so they stay out of the cache on disk.
enum class Purpose : uint8_t { Run, Trial };

/// Safe to use from any thread.
class Pipelines {
public:
    explicit Pipelines(Context &context);

    VkDescriptorSetLayout setLayout() const { return setLayout_.get(); }
    VkPipelineLayout layout() const { return layout_.get(); }

    /// Callers that ask for the same share it. It must not outlive the context.
    Pipeline get(const Specialisation &specialisation, Purpose purpose = Purpose::Run);
    /// Keeps what the driver has compiled for the next process, if the disk allows.
    void save();

private:
    Pipeline compile(const Specialisation &specialisation, VkPipelineCache cache);

    Context &context_;
    std::filesystem::path file_;
    Owned<VkDescriptorSetLayout> setLayout_;
    Owned<VkPipelineLayout> layout_;
    Owned<VkPipelineCache> cache_;

    std::mutex mutex_; // Guards what follows. Not held while compiling.
    std::map<Specialisation, Pipeline::weak_type> known_;
    size_t savedSize_ = 0;
    /// A driver's cache only grows, and nothing can be taken out of it.
    bool isCacheFull_ = false;
};

} // namespace onnxinfer::gpu
