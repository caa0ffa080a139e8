#include "accelerators/gpu/gpu.h"

#include "accelerators/gpu/fragments.h"
#include "accelerators/gpu/kernel.h"
#include "accelerators/gpu/program.h"
#include "accelerators/gpu/rounding.h"
#include "accelerators/gpu/tuning.h"
#include "engine/ops/conv.h"
#include "engine/ops/integer_conv.h"
#include "engine/ops/matmul.h"
#include "engine/runtime/comparison.h"

#include <fmt/core.h>

namespace onnxinfer::gpu {
namespace {

/// For each model, in each process.
constexpr std::chrono::seconds kTuningTime(10);
/// As a Comparison measures. In float16, trained models stay under 0.04 on pictures, but come to
/// 0.13 on a black frame, where the roundings of all pixels add up.
constexpr double kFloat32Tolerance = 0.02;
constexpr double kFloat16Tolerance = 0.25;
constexpr double kBytesTolerance = 0.4;

Target targetFor(const std::shared_ptr<Context> &context, bool storesHalves)
{
    const VkPhysicalDeviceLimits &limits = context->limits();
    Target target{
        // Shaders count elements in 32 bits, with a sign.
        .largestBlock = std::min<int64_t>(limits.maxStorageBufferRange, INT32_MAX),
        .storesHalves = storesHalves,
        .busyInvocations = 4096,
        .tilePixels = 4,
        .tileVectors = 2,
        .largestGroup =
            int(std::min(limits.maxComputeWorkGroupInvocations, limits.maxComputeWorkGroupSize[0])),
        .sharedBytes = limits.maxComputeSharedMemorySize,
        .matrices = observeFragments(context),
        .hasHalfArithmetic = context->queues().hasHalfArithmetic,
        .packsToNearest = storesHalves && packsToNearest(context),
    };
    if (context->hardware().properties.deviceType == VK_PHYSICAL_DEVICE_TYPE_DISCRETE_GPU) {
        target.busyInvocations = 32768;
        target.tilePixels = 8;
    } else if (context->hardware().isSoftware()) {
        target.busyInvocations = 128;
        target.sharesPipelines = true;
    }
    return target;
}

std::string driverOf(const Hardware &hardware)
{
    // Each maker packs this number in its own way.
    if (!hardware.has(VK_KHR_DRIVER_PROPERTIES_EXTENSION_NAME))
        return fmt::format("{:#x}", hardware.properties.driverVersion);
    VkPhysicalDeviceDriverProperties driver{
        .sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES};
    VkPhysicalDeviceProperties2 all{VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PROPERTIES_2, &driver};
    vkGetPhysicalDeviceProperties2(hardware.handle, &all);
    return fmt::format("{}, {}", &driver.driverName[0], &driver.driverInfo[0]);
}

class GpuAccelerator final : public Accelerator {
public:
    GpuAccelerator(std::shared_ptr<Context> context, Options options, std::shared_ptr<Tuner> tuner)
        : context_(std::move(context)), options_(std::move(options)),
          target_(targetFor(context_, options_.storesHalves)), tuner_(std::move(tuner))
    {
    }

    Domain domain() const override { return domain_; }
    std::shared_ptr<const Accelerator> movedTo(const Domain &domain) const override
    {
        return std::make_shared<GpuAccelerator>(contextOf(domain), options_, tuner_);
    }

    std::string_view device() const override { return "gpu"; }
    std::string description() const override { return context_->hardware().name(); }

    double tolerance(const Graph &partition) const override
    {
        if (roundsToBytes(partition))
            return kBytesTolerance;
        return options_.storesHalves ? kFloat16Tolerance : kFloat32Tolerance;
    }

    Refusal refusal(const Graph &graph, const Node &node) const override
    {
        return gpu::refusal(graph, node, target_);
    }

    Refusal objection(const Graph &partition) const override
    {
        const auto multiplies = [](const Node &node) {
            return node.as<ops::Conv>() || node.as<ops::IntegerConv>() || node.as<ops::MatMul>() ||
                   node.as<ops::Attention>();
        };
        if (std::ranges::any_of(partition.nodes, multiplies))
            return std::nullopt;
        return std::string(kTooLittleWork);
    }

    std::unique_ptr<CompiledPartition> compile(const Graph &partition) const override
    {
        return std::make_unique<Program>(context_, partition, target_, [&](const Program &program) {
            std::vector<size_t> methods(program.steps().size());
            if (options_.chooseMethod)
                std::ranges::transform(program.steps(), methods.begin(), options_.chooseMethod);
            else if (!context_->hardware().isSoftware())
                methods = tuner_->choose(program);
            return methods;
        });
    }

    bool reaches(const DeviceBytes &place) const override
    {
        const auto *bytes = dynamic_cast<const BufferBytes *>(&place);
        return bytes && bytes->buffer->context() == context_;
    }

    std::vector<std::pair<std::string, std::string>> details() const
    {
        const Hardware &hardware = context_->hardware();
        const VkPhysicalDeviceProperties &properties = hardware.properties;
        return {
            {"hardware",
             fmt::format("{:04x}:{:04x}{}", properties.vendorID, properties.deviceID,
                         hardware.isSoftware() ? ", a software driver on the CPU" : "")},
            {"driver", driverOf(hardware)},
            {"vulkan", fmt::format("{}.{}.{}", VK_API_VERSION_MAJOR(properties.apiVersion),
                                   VK_API_VERSION_MINOR(properties.apiVersion),
                                   VK_API_VERSION_PATCH(properties.apiVersion))},
            {"arithmetic", !options_.storesHalves      ? "float32"
                           : target_.matrices          ? "float16, with cooperative matrices"
                           : target_.hasHalfArithmetic ? "float16 where it is the faster"
                                                       : "float32, on values stored as float16"},
        };
    }

private:
    std::shared_ptr<Context> context_;
    Domain domain_ = domainOf(context_);
    Options options_;
    Target target_;
    std::shared_ptr<Tuner> tuner_;
};

/// Loading every installed driver takes a tenth of a second, which most servers can be spared.
bool hasGpuDeviceFile()
{
    constexpr std::array prefixes{"/dev/dri/renderD", "/dev/nvidia",  "/dev/nvhost", "/dev/mali",
                                  "/dev/kgsl",        "/dev/galcore", "/dev/dxg"};
    for (const char *folder : {"/dev/dri", "/dev"}) {
        std::error_code ignored;
        for (const auto &entry : std::filesystem::directory_iterator(folder, ignored)) {
            if (std::ranges::any_of(prefixes, [&](const char *prefix) {
                    return entry.path().native().starts_with(prefix);
                }))
                return true;
        }
    }
    return false;
}

/// Whoever names a driver or a layer has a device in mind.
bool isVulkanConfigured()
{
    constexpr std::array variables{"VK_DRIVER_FILES", "VK_ICD_FILENAMES", "VK_INSTANCE_LAYERS"};
    return std::ranges::any_of(variables, [](const char *name) { return std::getenv(name); });
}

} // namespace

std::shared_ptr<const Accelerator> createAccelerator(const Options &options)
{
    return std::make_shared<GpuAccelerator>(Context::open(options.index), options,
                                            std::make_shared<Tuner>(kTuningTime));
}

std::vector<std::pair<std::string, std::string>> detailsOf(const Accelerator &accelerator)
{
    if (const auto *gpu = dynamic_cast<const GpuAccelerator *>(&accelerator))
        return gpu->details();
    return {};
}

bool isRealGpu(int index)
{
    try {
        return (hasGpuDeviceFile() || isVulkanConfigured()) &&
               !Drivers::shared()->choose(index).isSoftware();
    } catch (const DeviceFailure &) {
        return false;
    }
}

} // namespace onnxinfer::gpu
