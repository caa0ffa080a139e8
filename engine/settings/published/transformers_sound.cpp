// Hugging Face's preprocessor_config.json, as the feature extractors for sound read it.
#include "engine/settings/published/formats.h"

namespace onnxinfer::published {
namespace {

void requireUsual(const Document &file, const char *key, int usual)
{
    const int value = valueOr(file, key, usual);
    require(value == usual, "its {} is {}, and only {} can be followed", key, value, usual);
}

std::string ofWav2Vec2(const Document &file)
{
    requireUsual(file, "feature_size", 1);
    return fmt::format("features=samples normalize={}",
                       valueOr(file, "do_normalize", true) ? "standard" : "none");
}

std::string ofWhisper(const Document &file, int rate)
{
    requireUsual(file, "n_fft", 400);
    requireUsual(file, "hop_length", 160);
    return fmt::format("features=whisper mel-bins={} window={}", valueOr(file, "feature_size", 80),
                       int64_t{rate} * valueOr(file, "chunk_length", 30));
}

std::string ofSpectrogramTransformer(const Document &file)
{
    std::string frames = fmt::format("features=kaldi frame-window=hann scale=1 mel-bins={}",
                                     valueOr(file, "num_mel_bins", 128));
    if (!valueOr(file, "do_normalize", true))
        return frames;
    return fmt::format("{} mean={} std={}", frames, valueOr(file, "mean", -4.2677393),
                       2 * valueOr(file, "std", 4.5689974));
}

} // namespace

std::string readTransformersExtractor(const Document &file, const TensorInfo &input)
{
    const int rate = valueOr(file, "sampling_rate", 16'000);
    // The oldest files name none.
    const auto extractor = valueOr<std::string>(
        file, "feature_extractor_type", input.type.rank() == 2 ? "Wav2Vec2FeatureExtractor" : "");
    std::string features;
    if (extractor == "Wav2Vec2FeatureExtractor")
        features = ofWav2Vec2(file);
    else if (extractor == "WhisperFeatureExtractor")
        features = ofWhisper(file, rate);
    else if (extractor == "ASTFeatureExtractor")
        features = ofSpectrogramTransformer(file);
    else
        fail("its feature extractor '{:.60}' is none of Wav2Vec2's, Whisper's and AST's",
             extractor);
    return fmt::format("sample-rate={} {}", rate, features);
}

} // namespace onnxinfer::published
