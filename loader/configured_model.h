// Loading a model as its user and its .modelinfo ask, for the element and the command alike.
#pragma once

#include "engine/runtime/runner.h"
#include "loader/model_request.h"

namespace onnxinfer {

struct ConfiguredModel {
    Runner runner;
    std::shared_ptr<const ModelProfile> profile;
    /// The user's, over the profile's.
    Settings settings;
    /// Why device=auto took what it did, if it had a choice.
    std::string deviceReason;
};

/// They are called while the model loads, and from any later plan or run.
struct LoadListeners {
    Fallback::Listener onFallback;
    std::function<void(const std::string &)> onWarning;
};

/// Puts the model on the device that was asked for.
ConfiguredModel configure(std::shared_ptr<const OnnxModel> model, const ModelRequest &request,
                          const LoadListeners &listeners, DeviceUse use = DeviceUse::Run);

/// `user` has onnxinfer's properties. Throws if the model or its .modelinfo cannot be used.
ConfiguredModel loadConfigured(const std::filesystem::path &file, const Settings &user,
                               const LoadListeners &listeners, DeviceUse use = DeviceUse::Run);

} // namespace onnxinfer
