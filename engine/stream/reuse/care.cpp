#include "engine/stream/reuse/care.h"

#include <algorithm>
#include <array>

namespace onnxinfer {
namespace {

struct Level {
    double halo;
    float leastChange;
};

constexpr std::array<Level, 4> kLevels{{{0.5, 8}, {1, 5}, {2, 3.5}, {4, 2.5}}};
constexpr int kLongestInterval = 97;
constexpr int kLongestPause = 1024;
constexpr int kFramesToSettle = 3;
constexpr int kFramesBetweenSettlings = 50;
constexpr int kPassesToRelax = 3;
/// Of what is tolerated. A check that comes nearer has passed only by luck.
constexpr double kClearPass = 0.6;

} // namespace

double Care::halo() const
{
    return kLevels[level_].halo;
}

float Care::leastChange() const
{
    return kLevels[level_].leastChange;
}

bool Care::admit()
{
    if (pauseLeft_ == 0)
        return true;
    --pauseLeft_;
    return false;
}

bool Care::countPartialRun()
{
    stillFrames_ = 0;
    framesUntilSettling_ = std::max(framesUntilSettling_ - 1, 0);
    return ++sinceCheck_ >= interval_;
}

bool Care::countStillFrame()
{
    stillFrames_ = std::min(stillFrames_ + 1, kFramesToSettle);
    framesUntilSettling_ = std::max(framesUntilSettling_ - 1, 0);
    if (stillFrames_ < kFramesToSettle || framesUntilSettling_ > 0)
        return false;
    framesUntilSettling_ = kFramesBetweenSettlings;
    return true;
}

void Care::record(double difference)
{
    sinceCheck_ = 0;
    if (difference <= kClearPass) {
        // Odd and mostly prime, so that what flickers is not always met in the same phase.
        interval_ = std::min(2 * interval_ + 1, kLongestInterval);
        if (++passes_ == kPassesToRelax) {
            passes_ = 0;
            level_ -= level_ > 0 ? 1 : 0;
            pause_ = kShortestPause;
        }
    } else if (difference > 1) {
        passes_ = 0;
        interval_ = kShortestInterval;
        if (level_ + 1 < kLevels.size()) {
            ++level_;
        } else {
            pauseLeft_ = pause_;
            pause_ = std::min(2 * pause_, kLongestPause);
        }
    }
}

} // namespace onnxinfer
