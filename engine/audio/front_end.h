// A window of sound -> a model's inputs.
#pragma once

#include "engine/audio/recipe.h"
#include "engine/base/tensor.h"

namespace onnxinfer::audio {

/// `samples` lie in -1..1 at the recipe's rate, and begin with their context.
std::vector<Tensor> inputsFor(const Recipe &recipe, std::span<const float> samples);

} // namespace onnxinfer::audio
