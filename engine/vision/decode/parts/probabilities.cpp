#include "engine/vision/decode/parts/probabilities.h"

#include "engine/vision/decode/family.h"

#include <limits>

namespace onnxinfer::vision {
namespace {

/// Over the finite logits.
double logSumExp(std::span<const float> logits)
{
    float peak = std::numeric_limits<float>::lowest();
    for (const float logit : logits) {
        if (std::isfinite(logit))
            peak = std::max(peak, logit);
    }
    double sum = 0;
    for (const float logit : logits) {
        if (std::isfinite(logit))
            sum += std::exp(logit - peak);
    }
    return peak + std::log(sum);
}

} // namespace

float Normalisation::operator()(float score) const
{
    if (activation == Activation::None || !std::isfinite(score))
        return score;
    return activation == Activation::Sigmoid ? sigmoid(score) : float(std::exp(score - offset));
}

Normaliser::Normaliser(const ModelDescription &model, int output)
    : activation_(neededActivation(model, output)), bounded_(endsInProbabilities(model, output)),
      unbounded_(endsInLogits(model, output))
{
}

Normalisation Normaliser::of(std::span<const float> scores)
{
    // A lone logit is a yes or no.
    const Activation ofLogits = scores.size() == 1 ? Activation::Sigmoid : Activation::Softmax;
    if (const auto shown = activation_ ? std::nullopt : areProbabilities(scores))
        activation_ = *shown ? Activation::None : ofLogits;
    const Activation activation = activation_.value_or(bounded_ ? Activation::None : ofLogits);
    return {activation, activation == Activation::Softmax ? logSumExp(scores) : 0};
}

std::optional<bool> Normaliser::areProbabilities(std::span<const float> scores) const
{
    float sum = 0;
    for (const float score : scores) {
        if (!std::isfinite(score))
            continue;
        if (score < 0 || score > 1.001f)
            return false;
        sum += score;
    }
    if (bounded_)
        return true;
    if (sum == 0)
        return std::nullopt;
    if (unbounded_)
        return scores.size() > 1 && std::abs(sum - 1) < 1e-4f;
    // A few logits can all fall in 0..1 by chance, but many cannot. Those are independent
    // sigmoids, or a softmax whose small values were quantised away.
    constexpr size_t manyClasses = 16;
    return std::abs(sum - 1) < 0.02f || scores.size() == 1 || scores.size() >= manyClasses;
}

} // namespace onnxinfer::vision
