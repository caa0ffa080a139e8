#include "accelerators/gpu/rounding.h"

#include "accelerators/gpu/shaders.h"
#include "accelerators/gpu/vulkan/commands.h"

namespace onnxinfer::gpu {

bool packsToNearest(const std::shared_ptr<Context> &context)
try {
    constexpr int64_t invocations = 1 << 20;
    uint32_t differs = 0;
    const Buffer verdict(context, sizeof(differs));
    const Pipeline pipeline = context->pipelines().get({shaders::kRounding, {kLargestGroup}});
    runOnce(context, verdict.queue(), [&](Commands &commands) {
        commands.clear(verdict.whole());
        commands.dispatch(pipeline, std::array{verdict.whole()}, {}, invocations / kLargestGroup);
    });
    verdict.read(0, std::as_writable_bytes(std::span(&differs, 1)));
    return differs == 0;
} catch (const DeviceFailure &) {
    return false;
}

} // namespace onnxinfer::gpu
