// Keypoints that a model gives without a map: as coordinates, or as scores along each axis.
#pragma once

#include "engine/vision/decode/family.h"

namespace onnxinfer::vision {

/// Top-down pose models are trained on a person's box with a margin.
constexpr std::string_view kTopDownLayout = "fit=letterbox pad-value=0 region-margin=1.25";

enum class PointUnits : uint8_t {
    Pixels,
    Normalized, ///< 0..1 over the input.
    Signed,     ///< -1..1 over the input.
};

struct Outline {
    /// A letter for each of a point's values.
    std::string format;
    PointUnits units;
};

/// Whatever it is shown, a model of landmarks draws the usual shape of its subject, in which each
/// point lies near the next. Nothing unless a trial finds such a shape in this vector.
std::optional<Outline> outlineShownBy(const ModelDescription &model, int output);

/// Null if the outputs are neither.
std::unique_ptr<Head> matchDirectPoints(const ModelDescription &model);

} // namespace onnxinfer::vision
