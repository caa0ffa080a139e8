// What a lower precision comes to for a model on this processor.
#pragma once

#include "engine/onnx/model.h"
#include "engine/stream/model_request.h"

namespace onnxinfer {

struct ChosenPrecision {
    std::shared_ptr<const Accelerator> cpu;
    /// Which layers are in 16 bits and what that gains, or why none is. It completes "With this
    /// precision, ". Empty for one that is float32 anyway.
    std::string outcome;
    /// For the layers that are to be in 16 bits. Empty if there are none.
    NodeFilter isNarrow;
};

/// It tries the model on made-up input. That verdict is kept on disk, and stands until the model,
/// the settings for its pictures, the threads, the type or the processor change.
ChosenPrecision choosePrecision(const std::shared_ptr<const OnnxModel> &model,
                                const ModelRequest &request, Precision precision);

} // namespace onnxinfer
