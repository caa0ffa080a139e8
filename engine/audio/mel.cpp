#include "engine/audio/mel.h"

#include <opencv2/core.hpp>

#include <algorithm>
#include <bit>
#include <cfloat>
#include <cmath>
#include <numbers>
#include <numeric>

namespace onnxinfer::audio {
namespace {

/// The weights of one mel bin, from the spectrum's line `first` on.
struct Triangle {
    int first = 0;
    std::vector<double> weights;
};

/// Over the lines whose `places` lie between its feet.
Triangle triangleOver(std::span<const double> places, double left, double peak, double right,
                      double height)
{
    const auto first = std::ranges::upper_bound(places, left);
    Triangle triangle{int(first - places.begin())};
    for (auto place = first; place != places.end() && *place < right; ++place) {
        triangle.weights.push_back(
            height * std::min((*place - left) / (peak - left), (right - *place) / (right - peak)));
    }
    return triangle;
}

/// Slaney's: linear up to 1 kHz, straight in hertz, and of equal areas.
std::vector<Triangle> whisperTriangles(int bins, int length)
{
    constexpr double kMelsAtKnee = 15;
    const double growth = std::log(6.4) / 27;
    const double highest = kMelsAtKnee + std::log(kWhisperRate / 2000.0) / growth;
    const auto edge = [&](int index) {
        const double mels = highest * index / (bins + 1);
        return 1000 *
               (mels < kMelsAtKnee ? mels / kMelsAtKnee : std::exp(growth * (mels - kMelsAtKnee)));
    };
    std::vector<double> hertz(length / 2 + 1);
    for (size_t line = 0; line < hertz.size(); ++line)
        hertz[line] = double(line) * kWhisperRate / length;
    std::vector<Triangle> triangles(bins);
    for (int bin = 0; bin < bins; ++bin) {
        triangles[bin] = triangleOver(hertz, edge(bin), edge(bin + 1), edge(bin + 2),
                                      2 / (edge(bin + 2) - edge(bin)));
    }
    return triangles;
}

/// HTK's scale from 20 Hz on, straight in mels, and of equal heights.
std::vector<Triangle> kaldiTriangles(int bins, int length, int rate)
{
    const auto toMels = [](double hertz) { return 1127 * std::log1p(hertz / 700); };
    const auto edge = [&](int index) {
        return std::lerp(toMels(20), toMels(rate / 2.0), double(index) / (bins + 1));
    };
    std::vector<double> mels(length / 2);
    for (size_t line = 0; line < mels.size(); ++line)
        mels[line] = toMels(double(line) * rate / length);
    std::vector<Triangle> triangles(bins);
    for (int bin = 0; bin < bins; ++bin)
        triangles[bin] = triangleOver(mels, edge(bin), edge(bin + 1), edge(bin + 2), 1);
    return triangles;
}

/// A raised cosine, whose ends meet after `period` samples.
std::vector<double> taperOf(Taper taper, int length, int period)
{
    std::vector<double> weights(length);
    for (int i = 0; i < length; ++i) {
        const double hann = (1 - std::cos(2 * std::numbers::pi * i / period)) / 2;
        weights[i] = taper == Taper::Hann      ? hann
                     : taper == Taper::Hamming ? 0.08 + 0.92 * hann
                                               : std::pow(hann, 0.85);
    }
    return weights;
}

/// The logarithm of each triangle's power, or of `floor`, in each frame. `cut` writes a frame's
/// samples, and what it leaves of the `length` stays 0.
std::vector<float> logPowers(int64_t frameCount, int length, std::span<const Triangle> triangles,
                             double floor, const auto &cut)
{
    constexpr int kFramesAtOnce = 64;
    cv::Mat1d frames(kFramesAtOnce, length, 0.0);
    cv::Mat2d spectra;
    std::vector<float> logs;
    logs.reserve(frameCount * triangles.size());
    for (int64_t first = 0; first < frameCount; first += kFramesAtOnce) {
        const int count = int(std::min<int64_t>(kFramesAtOnce, frameCount - first));
        for (int row = 0; row < count; ++row)
            cut(first + row, frames[row]);
        cv::dft(frames.rowRange(0, count), spectra, cv::DFT_ROWS | cv::DFT_COMPLEX_OUTPUT);
        for (int row = 0; row < count; ++row) {
            for (const Triangle &triangle : triangles) {
                double power = 0;
                for (const cv::Vec2d *line = spectra[row] + triangle.first;
                     const double weight : triangle.weights) {
                    power += weight * line->dot(*line);
                    ++line;
                }
                logs.push_back(float(std::log(std::max(power, floor))));
            }
        }
    }
    return logs;
}

} // namespace

int64_t Framing::framesIn(int64_t samples) const
{
    if (isCentred)
        return samples / step;
    return samples < length ? 0 : 1 + (samples - length) / step;
}

int64_t Framing::samplesFor(int64_t frames) const
{
    return isCentred ? std::max<int64_t>(frames * step, length) : (frames - 1) * step + length;
}

std::vector<float> whisperFrames(std::span<const float> samples, int bins)
{
    const Framing framing = Framing::whisper();
    const std::vector<double> taper = taperOf(Taper::Hann, framing.length, framing.length);
    const int64_t last = std::ssize(samples) - 1;
    const auto cut = [&](int64_t frame, double *values) {
        for (int i = 0; i < framing.length; ++i) {
            // Both ends are mirrors.
            const int64_t place = std::abs(frame * framing.step - framing.length / 2 + i);
            values[i] = taper[i] * samples[std::abs(last - std::abs(last - place))];
        }
    };
    std::vector<float> logs = logPowers(framing.framesIn(last + 1), framing.length,
                                        whisperTriangles(bins, framing.length), 1e-10, cut);
    // It keeps the loudest 80 dB, and brings them to about -1..1.
    constexpr float kDecade = std::numbers::ln10_v<float>;
    const float quietest = logs.empty() ? 0 : std::ranges::max(logs) - 8 * kDecade;
    for (float &value : logs)
        value = (std::max(value, quietest) / kDecade + 4) / 4;
    return logs;
}

std::vector<float> kaldiFrames(std::span<const float> samples, int rate, int bins, Taper taper)
{
    constexpr double kPreEmphasis = 0.97;
    const Framing framing = Framing::kaldi(rate);
    const std::vector<double> weights = taperOf(taper, framing.length, framing.length - 1);
    const auto cut = [&](int64_t frame, double *values) {
        const auto own = samples.subspan(frame * framing.step, framing.length);
        const double mean = std::accumulate(own.begin(), own.end(), 0.0) / framing.length;
        for (int i = 0; i < framing.length; ++i)
            values[i] =
                weights[i] * (own[i] - mean - kPreEmphasis * (own[std::max(i - 1, 0)] - mean));
    };
    const int length = int(std::bit_ceil(unsigned(framing.length)));
    return logPowers(framing.framesIn(std::ssize(samples)), length,
                     kaldiTriangles(bins, length, rate), FLT_EPSILON, cut);
}

} // namespace onnxinfer::audio
