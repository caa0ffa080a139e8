// Which range the picture that a model makes is in.
#pragma once

#include "engine/vision/convert/converter.h"
#include "engine/vision/decode/evidence/behaviour.h"

namespace onnxinfer::vision {

/// With fewer layers of weights, a model of pictures is a formula that someone wrote.
constexpr int kLayersOfTrainedFilter = 3;

struct PictureLevels {
    /// What would turn the picture's pixels into the output.
    Preprocessing steps;
    /// How unlike a photo's its brightness and contrast then are: about 1 for a photo.
    float strangeness = 0;
};

/// For an output that held `values` in a trial with `input`: the input's own range, unless 0..1,
/// 0..255, -1..1 or -0.5..0.5 is far likelier. A shallow model may well be meant to leave the
/// range, and must fit another closely.
PictureLevels likeliestLevels(const Spread &values, const Preprocessing &input, bool isDeep);

} // namespace onnxinfer::vision
