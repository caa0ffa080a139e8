// The GPU has the same curves, in accelerators/gpu/convert/tone_map.glsl.
#include "engine/vision/convert/tone_map.h"

#include <algorithm>
#include <cmath>

namespace onnxinfer::vision::convert {
namespace {

constexpr double kPeakNits = 1000;
constexpr double kWhiteNits = 203;
/// Of BT.1886, and of HLG's screen at that peak.
constexpr double kScreenGamma = 2.4;
constexpr double kSystemGamma = 1.2;

/// BT.2100's perceptual quantiser, between a signal of 0..1 and cd/m2.
struct Pq {
    static constexpr double kM1 = 2610.0 / 16384;
    static constexpr double kM2 = 2523.0 / 32;
    static constexpr double kC1 = 3424.0 / 4096;
    static constexpr double kC2 = 2413.0 / 128;
    static constexpr double kC3 = 2392.0 / 128;

    static double nitsOf(double signal)
    {
        const double root = std::pow(signal, 1 / kM2);
        return 10000 * std::pow(std::max(root - kC1, 0.0) / (kC2 - kC3 * root), 1 / kM1);
    }

    static double signalOf(double nits)
    {
        const double root = std::pow(nits / 10000, kM1);
        return std::pow((kC1 + kC2 * root) / (1 + kC3 * root), kM2);
    }
};

double sceneLightOfHlg(double signal)
{
    constexpr double kA = 0.17883277;
    constexpr double kB = 0.28466892;
    constexpr double kC = 0.55991073;
    return signal <= 0.5 ? signal * signal / 3 : (std::exp((signal - kC) / kA) + kB) / 12;
}

/// Takes 0..kPeakNits to 0..kWhiteNits.
double bentAtKnee(double nits)
{
    const double peak = Pq::signalOf(kPeakNits);
    const double white = Pq::signalOf(kWhiteNits) / peak;
    const double knee = 1.5 * white - 0.5;
    const double past = (Pq::signalOf(nits) / peak - knee) / (1 - knee);
    // With the knee there, the standard's Hermite spline comes to this.
    return past <= 0 ? nits : Pq::nitsOf(peak * (white - (white - knee) * std::pow(1 - past, 3)));
}

ToneCurves makeCurves(Transfer transfer)
{
    ToneCurves curves{.hasGains = transfer == Transfer::Hlg};
    for (int step = 0; step < ToneCurves::kSteps; ++step) {
        const double place = step / (ToneCurves::kSteps - 1.0);
        const double light = std::pow(place, 4);
        const double ofWhite =
            transfer == Transfer::Standard ? light : bentAtKnee(light * kPeakNits) / kWhiteNits;
        curves.lights[step] = float(transfer == Transfer::Pq    ? Pq::nitsOf(place) / kPeakNits
                                    : transfer == Transfer::Hlg ? sceneLightOfHlg(place)
                                                                : std::pow(place, kScreenGamma));
        curves.gains[step] = float(std::pow(light, kSystemGamma - 1));
        curves.levels[step] = float(255 * std::pow(ofWhite, 1 / kScreenGamma));
    }
    return curves;
}

template <Transfer transfer>
const ToneCurves &curvesMadeOnce()
{
    static const ToneCurves kCurves = makeCurves(transfer);
    return kCurves;
}

} // namespace

const std::array<float, 9> &matrixToBt709(Gamut gamut)
{
    static constexpr std::array<float, 9> kMatrices[] = {
        {1, 0, 0, 0, 1, 0, 0, 0, 1},
        {1.660491f, -0.587641f, -0.072850f, -0.124550f, 1.132900f, -0.008349f, -0.018151f,
         -0.100579f, 1.118730f},
        {1.224940f, -0.224940f, 0, -0.042057f, 1.042057f, 0, -0.019638f, -0.078636f, 1.098274f},
    };
    return kMatrices[size_t(gamut)];
}

const ToneCurves &toneCurves(Transfer transfer)
{
    switch (transfer) {
    case Transfer::Pq: return curvesMadeOnce<Transfer::Pq>();
    case Transfer::Hlg: return curvesMadeOnce<Transfer::Hlg>();
    case Transfer::Standard: break;
    }
    return curvesMadeOnce<Transfer::Standard>();
}

} // namespace onnxinfer::vision::convert
