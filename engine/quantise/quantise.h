// A model in floats -> the same in 8 bits, as standard QDQ.
#pragma once

#include "engine/quantise/placement.h"
#include "engine/quantise/watch.h"

namespace onnxinfer::quantise {

struct Request {
    Samples samples;
    /// Inputs with the lowest and highest values that any can have, which the samples may lack.
    Samples extremes;
    Scheme scheme;
    /// Of the work, for the most sensitive layers. Without it, they get what they are worth.
    std::optional<double> floatShare;
    /// Hears how much of each task is done, from 0 to 1.
    std::function<void(std::string_view task, double done)> progress;
};

struct FloatLayer {
    enum class Reason : uint8_t {
        Sensitive,
        /// It has too little work to gain.
        Small,
        InHead,
        /// By its operator, its weights or its data, or since it is in a subgraph.
        Unsuited,
    };

    std::string name;
    Reason reason;
};

struct Summary {
    size_t integerLayers = 0;
    std::vector<FloatLayer> floatLayers;
    /// Of the work of those that were suited.
    double integerShare = 0;
};

struct Outcome {
    SourceModel model;
    Summary summary;
    std::vector<std::string> warnings;
};

/// Throws if it is quantised already.
void requireFloats(const OnnxModel &model);

/// The same for the same samples. Throws if nothing of the model can be quantised.
Outcome quantiseModel(const Workbench &bench, const Request &request);

} // namespace onnxinfer::quantise
