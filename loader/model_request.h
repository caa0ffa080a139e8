// What a user and a .modelinfo ask of a model, before it is loaded.
#pragma once

#include "accelerators/devices.h"
#include "engine/onnx/model.h"
#include "engine/settings/profile.h"

namespace onnxinfer {

struct ModelRequest {
    /// `user` has onnxinfer's properties. Throws if they or the .modelinfo cannot be used.
    ModelRequest(std::filesystem::path file, const Settings &user);

    DynamicQuantisation dynamicQuantisation() const;
    /// `stated`, with what the model and the files that came with it say.
    std::shared_ptr<const ModelProfile> profileOf(const OnnxModel &model) const;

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
