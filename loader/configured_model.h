// Loading a model as its user and its .modelinfo ask, for the element and the command alike.
#pragma once

#include "accelerators/devices.h"
#include "engine/runtime/runner.h"
#include "engine/vision/profile.h"

namespace onnxinfer {

struct ConfiguredModel {
    Runner runner;
    std::shared_ptr<const vision::ModelProfile> profile;
    /// The user's, over the profile's.
    vision::Settings settings;
    /// The one that was asked for, and why the CPU stands in for it, if it does.
    Device device;
    std::optional<std::string> fallbackReason;
};

/// `user` has onnxinfer's properties. Throws if the model or its .modelinfo cannot be used.
ConfiguredModel loadConfigured(const std::filesystem::path &file, const vision::Settings &user);

} // namespace onnxinfer
