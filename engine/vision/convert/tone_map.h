// HDR and wide colours -> the ordinary pictures that models are trained on.
//
// It follows ITU-R BT.2408: light is as a screen of 1,000 cd/m2 would give it, 203 cd/m2 is white,
// and BT.2390's knee bends what is brighter than 88 cd/m2 into the range that is left.
#pragma once

#include "engine/vision/frame.h"

namespace onnxinfer::vision::convert {

inline bool needsToneMap(const Frame &frame)
{
    return frame.transfer != Transfer::Standard || frame.gamut != Gamut::Bt709;
}

/// From linear red, green and blue to BT.709's, row by row.
const std::array<float, 9> &matrixToBt709(Gamut gamut);

/// A transfer's curves. Light is counted in the screen's peak.
struct ToneCurves {
    static constexpr int kSteps = 4096;
    using Table = std::array<float, kSteps>;

    /// By a sample's level. For HLG, it is the scene's light.
    Table lights;
    /// For HLG, by the fourth root of the scene's luminance: the factor to the screen's light.
    Table gains;
    bool hasGains;
    /// By the fourth root of the light: an ordinary picture's level, 0..255.
    Table levels;
};

const ToneCurves &toneCurves(Transfer transfer);

} // namespace onnxinfer::vision::convert
