// Windows of sound -> buffers of tensors.
#pragma once

#include "engine/audio/recipe.h"
#include "gst/protocol/buffer_pool.h"
#include "gst/protocol/payload.h"

namespace onnxinfer::gst {

/// With the times of the source's sound, and no item if the source is skipped.
BufferPtr tensorsOfWindow(std::shared_ptr<const SourceFrame> source, const audio::Recipe &recipe,
                          std::span<const float> samples, BufferPool &pool);

} // namespace onnxinfer::gst
