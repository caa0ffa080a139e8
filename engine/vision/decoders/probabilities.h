// From a vector of scores, one for each class, to their probabilities.
#pragma once

#include "engine/vision/decoders/clues.h"

namespace onnxinfer::vision {

/// Gives the probability of any score of one vector.
struct Normalisation {
    Activation activation = Activation::None;
    /// The logarithm of softmax's denominator.
    double offset = 0;

    float operator()(float score) const;
};

/// Goes by the head key `activation`, or else by the graph and the scores themselves.
class Normaliser {
public:
    Normaliser(const ModelDescription &model, int output);

    Normalisation of(std::span<const float> scores) const;

private:
    bool areProbabilities(std::span<const float> scores) const;

    std::optional<Activation> stated_;
    bool bounded_;
    bool unbounded_;
};

} // namespace onnxinfer::vision
