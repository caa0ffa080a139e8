// Loading a model as its user and its .modelinfo ask, for the element and the command alike.
#pragma once

#include "engine/runtime/runner.h"
#include "engine/vision/profile.h"

namespace onnxinfer {

struct ConfiguredModel {
    Runner runner;
    std::shared_ptr<const vision::ModelProfile> profile;
    /// The user's, over the profile's.
    vision::Settings settings;
    /// Why device=auto took what it did, if it had a choice.
    std::string deviceReason;
};

/// `user` has onnxinfer's properties. Throws if the model or its .modelinfo cannot be used.
/// `onFallback` hears if the CPU takes over, now or in any later run.
ConfiguredModel loadConfigured(const std::filesystem::path &file, const vision::Settings &user,
                               Fallback::Listener onFallback);

} // namespace onnxinfer
