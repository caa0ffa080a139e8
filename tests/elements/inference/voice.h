// A made-up voice, whose results from other programs the tests have recorded.
#pragma once

#include <cmath>
#include <numbers>
#include <vector>

namespace onnxinfer::test {

/// Four syllables a second: 30 harmonics of 120 Hz under two moving formants, over a faint chirp.
inline std::vector<float> voice(int count, int rate = 16'000)
{
    constexpr double kTurn = 2 * std::numbers::pi;
    std::vector<float> samples(count);
    for (int i = 0; i < count; ++i) {
        const double t = double(i) / rate;
        const double phase = kTurn * (120 * t + 4 * std::sin(kTurn * 1.5 * t));
        const double low = 500 + 200 * std::sin(kTurn * 3 * t);
        const double high = 1500 + 500 * std::cos(kTurn * 2 * t);
        double sum = 0;
        for (int k = 1; k <= 30; ++k) {
            sum += std::sin(k * phase) * (1 / (1 + std::pow((120 * k - low) / 120, 2)) +
                                          0.5 / (1 + std::pow((120 * k - high) / 150, 2)));
        }
        samples[i] = float(0.15 * sum * std::pow(std::sin(kTurn * 2 * t), 2) +
                           0.002 * std::sin(kTurn * 7000 * t * t));
    }
    return samples;
}

} // namespace onnxinfer::test
