// From a vector of scores, one for each class, to their probabilities.
#pragma once

#include "engine/vision/decode/parts/clues.h"

namespace onnxinfer::vision {

/// Gives the probability of any score of one vector.
struct Normalisation {
    Activation activation = Activation::None;
    /// The logarithm of softmax's denominator.
    double offset = 0;

    float operator()(float score) const;
};

/// Goes by the setting `activation`, or else by the graph, or else by the first scores that tell.
class Normaliser {
public:
    Normaliser(const ModelDescription &model, int output);

    Normalisation of(std::span<const float> scores);

private:
    std::optional<bool> areProbabilities(std::span<const float> scores) const;

    std::optional<Activation> activation_;
    bool bounded_;
    bool unbounded_;
};

} // namespace onnxinfer::vision
