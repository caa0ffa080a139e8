// Log-mel frames, as the front ends that models were trained behind make them.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace onnxinfer::audio {

/// In the order of the setting frame-window.
enum class Taper : uint8_t { Povey, Hann, Hamming };

/// How a front end cuts samples into frames.
struct Framing {
    static Framing whisper() { return {400, 160, true}; }
    static Framing kaldi(int rate) { return {rate * 25 / 1000, rate / 100, false}; }

    int64_t framesIn(int64_t samples) const;
    /// The fewest that give so many frames.
    int64_t samplesFor(int64_t frames) const;

    int length = 1;
    int step = 1;
    /// Whether frames are centred on their steps, and so reach beyond the samples.
    bool isCentred = false;

    bool operator==(const Framing &) const = default;
};

/// Both give frame after frame, each with `bins` values.
std::vector<float> whisperFrames(std::span<const float> samples, int bins);
/// With the defaults of compute-fbank-feats, but for its dither.
std::vector<float> kaldiFrames(std::span<const float> samples, int rate, int bins, Taper taper);

constexpr int kWhisperRate = 16'000;

} // namespace onnxinfer::audio
