#include "accelerators/gpu/vulkan/pipelines.h"

#include "engine/base/cache.h"

#include <fmt/format.h>

namespace onnxinfer::gpu {

Pipelines::Pipelines(Context &context) : context_(context)
{
    const VolkDeviceTable &api = context.api();
    std::array<VkDescriptorSetLayoutBinding, kBindings> bindings{};
    for (uint32_t i = 0; i < kBindings; ++i)
        bindings[i] = {i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_COMPUTE_BIT};
    setLayout_ = {context, api.vkCreateDescriptorSetLayout, api.vkDestroyDescriptorSetLayout,
                  VkDescriptorSetLayoutCreateInfo{
                      .sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                      .bindingCount = kBindings,
                      .pBindings = bindings.data()}};

    const VkPushConstantRange parameters{VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                         kParameters * sizeof(uint32_t)};
    layout_ = {context, api.vkCreatePipelineLayout, api.vkDestroyPipelineLayout,
               VkPipelineLayoutCreateInfo{.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                          .setLayoutCount = 1,
                                          .pSetLayouts = &setLayout_.get(),
                                          .pushConstantRangeCount = 1,
                                          .pPushConstantRanges = &parameters}};

    file_ = fmt::format("vulkan/{}-{}", ONNXINFER_VERSION, context.hardware().identity());
    const std::string saved = readCached(file_).value_or("");
    savedSize_ = saved.size();
    cache_ = {context, api.vkCreatePipelineCache, api.vkDestroyPipelineCache,
              VkPipelineCacheCreateInfo{.sType = VK_STRUCTURE_TYPE_PIPELINE_CACHE_CREATE_INFO,
                                        .initialDataSize = saved.size(),
                                        .pInitialData = saved.data()}};
}

Pipeline Pipelines::get(const Specialisation &specialisation, Purpose purpose)
{
    std::unique_lock lock(mutex_);
    if (Pipeline pipeline = known_[specialisation].lock())
        return pipeline;
    const bool isKept = purpose == Purpose::Run && !isCacheFull_;
    lock.unlock();
    Pipeline pipeline = compile(specialisation, isKept ? cache_.get() : VK_NULL_HANDLE);
    lock.lock();
    known_[specialisation] = pipeline;
    return pipeline;
}

Pipeline Pipelines::compile(const Specialisation &specialisation, VkPipelineCache cache)
{
    const auto &[shader, constants, needsFullSubgroups] = specialisation;
    const VolkDeviceTable &api = context_.api();
    const Owned<VkShaderModule> module(
        context_, api.vkCreateShaderModule, api.vkDestroyShaderModule,
        VkShaderModuleCreateInfo{.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                 .codeSize = shader.size_bytes(),
                                 .pCode = shader.data()});

    std::vector<VkSpecializationMapEntry> entries(constants.size());
    for (uint32_t i = 0; i < entries.size(); ++i)
        entries[i] = {i, uint32_t(i * sizeof(uint32_t)), sizeof(uint32_t)};
    const VkSpecializationInfo values{uint32_t(entries.size()), entries.data(),
                                      constants.size() * sizeof(uint32_t), constants.data()};
    const VkPipelineShaderStageCreateFlags flags =
        needsFullSubgroups ? VK_PIPELINE_SHADER_STAGE_CREATE_REQUIRE_FULL_SUBGROUPS_BIT : 0;
    const VkComputePipelineCreateInfo info{
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .flags = flags,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = module.get(),
                  .pName = "main",
                  .pSpecializationInfo = &values},
        .layout = layout_.get()};
    VkPipeline pipeline = VK_NULL_HANDLE;
    context_.check(
        api.vkCreateComputePipelines(context_.device(), cache, 1, &info, nullptr, &pipeline),
        "compile a shader");
    return std::make_shared<const Owned<VkPipeline>>(context_.device(), pipeline,
                                                     api.vkDestroyPipeline);
}

void Pipelines::save()
{
    const std::scoped_lock lock(mutex_);
    std::erase_if(known_, [](const auto &entry) { return entry.second.expired(); });

    const auto read = [&](size_t *size, void *data) {
        return context_.api().vkGetPipelineCacheData(context_.device(), cache_.get(), size, data) ==
               VK_SUCCESS;
    };
    size_t size = 0;
    if (isCacheFull_ || !read(&size, nullptr) || size == savedSize_)
        return;
    if (size > kLargestCachedFile) {
        // The next process begins again, with only what it needs.
        isCacheFull_ = true;
        return removeCached(file_);
    }
    std::string data(size, '\0');
    if (read(&size, data.data())) {
        writeCached(file_, {data.data(), size});
        savedSize_ = size;
    }
}

} // namespace onnxinfer::gpu
