// The host's side of convert.comp.
#pragma once

#include "accelerators/gpu/convert/frame.h"
#include "engine/vision/convert/crop.h"

namespace onnxinfer::gpu {

bool shaderConverts(const Context &context, const Frame &frame, const vision::Crop &crop);

Pipeline conversionPipeline(Context &context, const Frame &frame, const vision::Crop &crop);

/// `pixels` hold the gathered frame. `tensors` end with a whole word.
vision::Mapping recordConversion(const Pipeline &pipeline, const Frame &frame,
                                 const vision::Crop &crop, const Buffer &pixels,
                                 const Buffer &tensors, Commands &commands);

} // namespace onnxinfer::gpu
