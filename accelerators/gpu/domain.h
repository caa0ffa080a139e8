// A GPU's memory, as the engine sees it.
#pragma once

#include "engine/runtime/memory_domain.h"

namespace onnxinfer::gpu {

class Buffer;
class Context;

constexpr const char *kTensorFeature = "memory:VulkanTensor";

/// That of the device which is likeliest to be fastest. Throws DeviceFailure if there is none.
Domain openDomain();

Domain domainOf(const std::shared_ptr<Context> &context);
/// Null for memory of another kind.
std::shared_ptr<Context> contextOf(const Domain &domain);

DeviceTensors tensorsIn(std::shared_ptr<const Buffer> buffer);

} // namespace onnxinfer::gpu
