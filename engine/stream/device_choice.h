// Putting a model on the device that was asked for, or on the fastest.
#pragma once

#include "engine/runtime/runner.h"
#include "engine/stream/model_request.h"

namespace onnxinfer {

struct ChosenDevice {
    Runner runner;
    /// Why device=auto took what it did, if it had a choice.
    std::string reason;
    /// As a ChosenPrecision's, for device=cpu.
    std::string precisionOutcome;
};

/// Either may be empty.
struct LoadListeners {
    Fallback::Listener onFallback;
    std::function<void(const std::string &)> onWarning;
};

/// For device=auto it times the device and the CPU on made-up input. That verdict is kept on disk,
/// and stands until the model, its settings or the device change. The listeners are also called
/// from any later plan or run.
ChosenDevice chooseDevice(const std::shared_ptr<const OnnxModel> &model,
                          const ModelRequest &request, const LoadListeners &listeners);

} // namespace onnxinfer
