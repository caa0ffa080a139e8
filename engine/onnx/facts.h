// Summing a graph up, for those who tell families of models apart.
#pragma once

#include "engine/base/model_facts.h"
#include "engine/onnx/source.h"

namespace onnxinfer::importer {

/// The model must have passed sortNodes().
ModelFacts factsOf(const SourceModel &model);

/// Where to watch a network's first convolutions. It points into the graph.
struct FirstLayers {
    struct Layer {
        /// Normalised, but not yet activated.
        std::string value;
        int64_t channelAxis = 1;
        /// What a batch normalisation made them in training. Null if there is none.
        const Tensor *deviations = nullptr;
        const Tensor *means = nullptr;
    };

    /// What the first layer of weights reads. Empty if there is none.
    std::string afterStem;
    std::vector<Layer> layers;
};

/// At most `count` that follow from `input`.
FirstLayers firstLayersOf(const SourceGraph &graph, std::string_view input, size_t count);

} // namespace onnxinfer::importer
