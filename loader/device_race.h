// Finding out whether a model runs faster on a device than on the CPU.
#pragma once

#include "engine/runtime/runner.h"
#include "engine/settings/profile.h"

namespace onnxinfer {

struct Entrant {
    std::shared_ptr<const OnnxModel> model;
    std::shared_ptr<const ModelProfile> profile;
    const Settings &settings;
    int threads;
};

struct Verdict {
    bool takesDevice = false;
    std::string reason;
};

/// Times both on made-up input. The verdict is kept on disk, and stands until the model, its
/// settings or the device change. Throws DeviceFailure if the device does, as a guarded() one does
/// for wrong results.
Verdict race(const Entrant &entrant, const std::shared_ptr<const Accelerator> &device,
             const std::shared_ptr<const Accelerator> &cpu);

} // namespace onnxinfer
