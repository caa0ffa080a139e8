// The key file beside a model: GStreamer's .modelinfo, with our group [onnxinfer].
#pragma once

#include "engine/vision/profile.h"

namespace onnxinfer::vision {

// clang-format off
/// The properties that [onnxinfer] may state, besides the limits: two lists of tensorconvert's,
/// then onnxinfer's and tensordecode's.
constexpr std::string_view kPictureKeys[] = {
    "color-order", "scale", "mean", "std", "fit", "pad-value", "width", "height",
};
constexpr std::string_view kSelectionKeys[] = {
    "video-direction", "inference-interval", "inference-rate", "region", "region-labels",
};
constexpr std::string_view kInferKeys[] = {
    "device", "device-index", "provider", "provider-options", "runtime-library", "precision", "fallback", "threads", "feedback",
    "max-latency-ms", "batch-size", "batch-timeout-ms",
};
constexpr std::string_view kDecodeKeys[] = {
    "decoder", "custom-decoder", "labels-file", "keep-labels", "threshold", "iou-threshold",
    "max-detections",
};

/// Its keys that are no element's property.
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
