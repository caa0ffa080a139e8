// What an OnnxInferOutputs is.
#pragma once

#include "engine/vision/geometry.h"
#include "gst/library/boxed.h"

#include <onnxinfer/outputs.h>

#include <vector>

struct OnnxInferOutputs {
    std::vector<onnxinfer::Handle<OnnxInferTensor, onnx_infer_tensor_unref>> tensors;
    std::string model;
    int objectId = ONNX_INFER_FRAME;
    /// Without its region.
    onnxinfer::vision::Mapping mapping;
};

namespace onnxinfer::gst {

/// From an item of the tensors' meta, whose bytes it shares.
BoxPtr<OnnxInferOutputs> outputsOfItem(const GstStructure &item);

} // namespace onnxinfer::gst
