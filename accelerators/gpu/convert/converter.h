// Frame -> input tensors on a GPU, within about a grey level of vision::Converter's.
#pragma once

#include "accelerators/gpu/convert/shader.h"

namespace onnxinfer::gpu {

/// It never waits for the GPU: whatever is submitted later finds the tensors finished. Their
/// buffer may outlive it, and is used again once nobody holds it.
///
/// One thread at a time. May throw DeviceFailure.
class Converter {
public:
    struct Result {
        std::shared_ptr<const Buffer> tensors;
        /// For each crop.
        std::vector<vision::Mapping> mappings;
    };

    explicit Converter(std::shared_ptr<Context> context);

    /// The crops are in the order of their offsets, and there is at least one. A frame in system
    /// memory is uploaded once for all, and not read after this. Nothing if the shader cannot do
    /// it.
    std::optional<Result> convert(const Frame &frame, std::span<const vision::Crop> crops);

    /// For tensors that the CPU had to make.
    std::shared_ptr<const Buffer> upload(std::span<const std::byte> tensors);

private:
    struct Workspace;
    class Pool;

    const Buffer &gather(const Frame &frame, Workspace &workspace) const;

    std::shared_ptr<Context> context_;
    std::shared_ptr<Pool> pool_;
    /// Held so that it is not compiled again.
    Pipeline lastPipeline_;
};

} // namespace onnxinfer::gpu
