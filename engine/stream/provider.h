// The back ends that the engine may choose from. It knows none by name.
#pragma once

#include "engine/runtime/accelerator.h"

namespace onnxinfer {

/// As the settings' choices.
enum class Device : uint8_t { Cpu, Gpu, Npu, Auto };
enum class Precision : uint8_t { Fp32, Fp16, Reduced, Bf16, Auto };

/// To plan, a vendor's runtime is not needed.
enum class DeviceUse : uint8_t { Run, Plan };

/// The settings of these names.
struct DeviceRequest {
    Device device = Device::Auto;
    Precision precision = Precision::Auto;
    std::string provider;
    std::string providerOptions;
    std::string runtimeLibrary;
    int deviceIndex = -1;
    /// Never 0.
    int threads = 1;
    DeviceUse use = DeviceUse::Run;
    /// For what the user should know. The accelerator may keep it, and call it from any thread.
    std::function<void(const std::string &)> warn;
};

struct Provider {
    /// A value of the setting `provider`. The row without one answers to all other names, and to
    /// device=npu with none.
    std::string_view name;
    /// "gpu" or "npu". Throws for a name that it does not know.
    std::string_view (*device)(const DeviceRequest &request);
    /// Throws DeviceFailure if the device cannot be opened.
    std::shared_ptr<const Accelerator> (*open)(const DeviceRequest &request);
    /// Whether device=auto should time it against the CPU. The first row that has this serves
    /// where no provider is named.
    bool (*isWorthTrying)(const DeviceRequest &request) = nullptr;
    /// It has threads of its own and takes no dynamic quantisation, and whoever names it gets it
    /// untimed.
    bool isVendorRuntime = false;
    /// Of its accelerators' domain(), if they have one.
    const char *capsFeature = nullptr;
    /// That domain, for tensors that no model reads. May throw DeviceFailure.
    Domain (*openDomain)() = nullptr;
};

/// The CPU with products in 16 bits.
struct NarrowCpu {
    /// "bfloat16" or "float16".
    std::string_view type;
    /// What a timing holds for.
    std::string processor;
    /// The filter is asked about each node that could be narrow, as a plan is made.
    std::function<std::shared_ptr<const Accelerator>(NodeFilter isChosen)> open;
};

struct Providers {
    /// Null for the CPU. Throws if no row answers.
    const Provider *find(const DeviceRequest &request) const;

    std::shared_ptr<const Accelerator> (*openCpu)();
    std::vector<Provider> rows;
    /// Nothing if the processor has no instructions for that precision. May be null.
    std::optional<NarrowCpu> (*findNarrowCpu)(Precision precision) = nullptr;
};

} // namespace onnxinfer
