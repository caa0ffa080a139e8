// The key file beside a model: GStreamer's .modelinfo, with our group [onnxinfer].
#pragma once

#include "engine/vision/profile.h"

namespace onnxinfer::vision {

/// MODEL.onnx.modelinfo or else MODEL.modelinfo, if either is there.
std::optional<std::filesystem::path> findModelInfo(const std::filesystem::path &model);

/// With its `settings` and `tensorIds`. Throws if the file is unreadable, has an unknown key, or
/// states what a file that came with a download must not.
ModelProfile readModelInfo(const std::filesystem::path &file);

/// The text of a file that states `settings`, each with its source in a comment.
std::string writeModelInfo(std::span<const TensorInfo> inputs, std::span<const TensorInfo> outputs,
                           const Settings &settings);

} // namespace onnxinfer::vision
