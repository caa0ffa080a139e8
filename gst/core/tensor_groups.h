// What GStreamer's own tensor decoders expect of a model's outputs.
#pragma once

#include "engine/vision/decode/decoder.h"
#include "gst/core/handles.h"

namespace onnxinfer::gst {

/// A copy of the `video` caps, whose field `tensors` also lists those of the `outputs` that have
/// ids. Nothing is added before GStreamer 1.28, or unless the .modelinfo names their group.
CapsPtr withTensorGroup(const GstCaps *video, const ModelProfile &profile,
                        std::span<const TensorInfo> outputs);

/// A copy without that field.
CapsPtr withoutTensorGroups(const GstCaps *video);

/// Whether the peer of `pad` asks for a group that is not in the `video` caps. A decoder takes such
/// video all the same, and finds nothing.
bool lacksTensorGroups(const GstCaps *video, GstPad *pad);

/// Those decoders take the model's input for the frame itself. So this moves what they read as
/// places, if the output `id` has any, to where `mapping` puts it in the `picture`. Nothing if the
/// `values` can stay as they are.
std::optional<std::vector<float>> placedInFrame(std::string_view id, std::string_view group,
                                                const Shape &shape, std::span<const float> values,
                                                const vision::Mapping &mapping,
                                                const vision::Rect &picture);

} // namespace onnxinfer::gst
