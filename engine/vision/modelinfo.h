// The key file beside a model: GStreamer's .modelinfo, with our group [onnxinfer].
#pragma once

#include "engine/vision/profile.h"

namespace onnxinfer::vision {

/// The keys of [onnxinfer] that are no element's property.
// clang-format off
constexpr std::string_view kHeadKeys[] = {
    "labels", "output", "activation", "background", "class-count",
    // Detectors.
    "strides", "anchors", "cell-offset", "anchor-spacing", "anchor-clip", "variances",
    "offset-encoding", "box-encoding", "box-units", "bins", "keypoint-shape", "columns",
    // Keypoints, masks and text.
    "offsets-output", "mask-output", "mask-threshold", "point-format", "unclip-ratio", "blank",
    "steps-last",
    // Pictures.
    "output-color-order", "output-mean", "output-scale", "output-std",
};
// clang-format on

/// MODEL.onnx.modelinfo or else MODEL.modelinfo, if either is there.
std::optional<std::filesystem::path> findModelInfo(const std::filesystem::path &model);

/// With its `settings` and `tensorIds`. Throws if the file is unreadable or has an unknown key.
ModelProfile readModelInfo(const std::filesystem::path &file);

/// The text of a file that states `settings`, each with its source in a comment.
std::string writeModelInfo(std::span<const TensorInfo> inputs, std::span<const TensorInfo> outputs,
                           const Settings &settings);

} // namespace onnxinfer::vision
