// Carrying out the host's requests.
#pragma once

#include "accelerators/npu/protocol.h"
#include "accelerators/npu/worker/log.h"
#include "accelerators/npu/worker/provider.h"

namespace onnxinfer::npu {

class Service {
public:
    /// Throws if the request fails.
    Json answer(const Message &request);

private:
    struct Tensors {
        std::vector<const char *> names;
        std::vector<ort::Value *> values;
        std::vector<std::shared_ptr<ort::Value>> owned;
    };

    Json start(const Json &request);
    void map(const Json &request, int descriptor);
    Json load(const Json &request);
    void run(const Json &request);
    Tensors wrap(const Json &list) const;
    Log::Findings takeFindings();

    Log log_;
    std::unique_ptr<Library> ort_;
    std::unique_ptr<Provider> provider_;
    // These two last as long as the process.
    ort::Env *env_ = nullptr;
    ort::MemoryInfo *hostMemory_ = nullptr;
    std::map<uint64_t, std::shared_ptr<std::byte>> memory_;
    std::map<uint64_t, std::shared_ptr<ort::Session>> sessions_;
};

} // namespace onnxinfer::npu
