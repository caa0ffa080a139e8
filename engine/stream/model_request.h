// What a user and a .modelinfo ask of a model, before it is loaded.
#pragma once

#include "engine/onnx/model.h"
#include "engine/settings/profile.h"
#include "engine/stream/provider.h"

namespace onnxinfer {

struct ModelRequest {
    /// `user` has onnxinfer's properties. Throws if they or the .modelinfo cannot be used.
    /// `providers` must outlive it.
    ModelRequest(const Providers &providers, std::filesystem::path file, const Settings &user);

    /// Null for the CPU.
    const Provider *provider() const { return providers->find(device); }
    /// The name in the cache of what a trial finds of this file, as it is now, under `conditions`.
    std::filesystem::path verdictFile(std::string_view folder, std::string_view conditions) const;
    bool usesVendorRuntime() const;
    DynamicQuantisation dynamicQuantisation() const;
    /// `stated`, with what the model and the files that came with it say.
    std::shared_ptr<const ModelProfile> profileOf(const OnnxModel &model) const;

    const Providers *providers;
    std::filesystem::path file;
    /// By the .modelinfo.
    ModelProfile stated;
    /// The user's, over those that are stated.
    Settings settings;
    Limits limits;
    DeviceRequest device;
    int threads = 0;
    bool allowsFallback = true;
};

} // namespace onnxinfer
