// Summing a graph up, for those who tell families of models apart.
#pragma once

#include "engine/base/model_facts.h"
#include "engine/onnx/source.h"

namespace onnxinfer::importer {

/// The model must have passed sortNodes().
ModelFacts factsOf(const SourceModel &model);

} // namespace onnxinfer::importer
