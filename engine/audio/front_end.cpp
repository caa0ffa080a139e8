#include "engine/audio/front_end.h"

#include <cmath>

namespace onnxinfer::audio {
namespace {

/// `values` has frame after frame.
void normalize(std::span<float> values, size_t bins, Normalization normalization)
{
    // As in transformers, where it keeps silence from being divided by zero.
    constexpr double kLeastVariance = 1e-7;
    const size_t frames = values.size() / bins;
    for (size_t bin = 0; bin < bins && frames > 0; ++bin) {
        double sum = 0;
        double squares = 0;
        for (size_t i = bin; i < values.size(); i += bins) {
            sum += values[i];
            squares += double(values[i]) * values[i];
        }
        const double mean = sum / double(frames);
        const double variance = std::max(squares / double(frames) - mean * mean, 0.0);
        const double gain =
            normalization == Normalization::Standard ? 1 / std::sqrt(variance + kLeastVariance) : 1;
        for (size_t i = bin; i < values.size(); i += bins)
            values[i] = float((values[i] - mean) * gain);
    }
}

/// Frame after frame, padded to `length` of them.
std::vector<float> framesOf(const Recipe &recipe, std::span<const float> samples, int64_t length)
{
    std::vector<float> values(samples.size());
    std::ranges::transform(samples, values.begin(), [&](float x) { return x * recipe.scale; });
    if (recipe.features == Features::Whisper) {
        // Whisper pads the samples, where the others pad what they make of them.
        values.resize(std::max<size_t>(values.size(), recipe.framing.samplesFor(length)));
        values = whisperFrames(values, recipe.bins);
    } else if (recipe.features == Features::Kaldi) {
        values = kaldiFrames(values, recipe.rate, recipe.bins, recipe.taper);
    }
    if (recipe.normalization != Normalization::None)
        normalize(values, recipe.bins, recipe.normalization);
    values.resize(length * recipe.bins);
    return values;
}

void writeSound(const Recipe &recipe, std::span<const float> frames, std::span<float> tensor)
{
    const size_t length = frames.size() / recipe.bins;
    for (size_t i = 0; i < frames.size(); ++i) {
        const size_t place = recipe.hasBinsFirst ? i % recipe.bins * length + i / recipe.bins : i;
        tensor[place] = (frames[i] - recipe.mean) / recipe.deviation;
    }
}

} // namespace

std::vector<Tensor> inputsFor(const Recipe &recipe, std::span<const float> samples)
{
    const int64_t length = recipe.lengthFor(std::ssize(samples));
    const int64_t unpadded = std::max<int64_t>(recipe.framing.framesIn(std::ssize(samples)), 1);
    std::vector<Tensor> inputs;
    for (const TensorType &type : recipe.typesFor(std::ssize(samples))) {
        const Tensor floats({DataType::Float32, type.shape});
        const std::span<float> values = floats.values<float>();
        switch (recipe.roles[inputs.size()]) {
        case Recipe::Role::Sound:
            writeSound(recipe, framesOf(recipe, samples, length), values);
            break;
        case Recipe::Role::Rate: values[0] = float(recipe.rate); break;
        case Recipe::Role::Mask: std::ranges::fill(values.first(unpadded), 1.0f); break;
        case Recipe::Role::Length: values[0] = float(unpadded); break;
        }
        inputs.push_back(floats.as(type.element));
    }
    return inputs;
}

} // namespace onnxinfer::audio
