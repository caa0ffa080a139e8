#include "engine/vision/events/anchor_path.h"

#include <algorithm>
#include <cmath>

namespace onnxinfer::vision {
namespace {

// In sizes of the box, which are the side of a square of its area.
constexpr float kNarrowestBand = 0.24f;
/// For jitter. A slip may widen it further.
constexpr float kWidestBand = 0.7f;
/// An anchor whose deviation is less is standing, so that all of it is jitter...
constexpr float kStandingSpread = 0.33f;
/// ...unless this share of its steps' length has taken it one way.
constexpr float kSteadyShare = 0.6f;

/// For white noise, the first is between three and four deviations.
constexpr float kBandPerTremor = 6;
constexpr float kBandPerDeviation = 5.5f;
constexpr float kBandPerSlip = 1.5f;
constexpr float kSpreadPerDeviation = 3;

constexpr double kPlaceMemorySeconds = 1.5;
/// However rare the sightings, the mean is of a few.
constexpr float kMostWeightOfSighting = 0.125f;
/// A side that departs from its steady growth by this share, and by this much for each second, has
/// slipped.
constexpr double kSuddenChange = 0.07;
constexpr double kChangePerSecond = 0.15;
/// What is hidden may well stay so for a while, but a box that has swallowed a neighbour soon
/// parts.
constexpr double kShrinkMemorySeconds = 20;
constexpr double kGrowthMemorySeconds = 1;

// In fractions of the frame.
constexpr float kInset = 1e-4f;
constexpr float kBoxAtEdge = 0.01f;
constexpr float kAnchorAtEdge = 0.05f;

bool touchesFrame(float start, float length)
{
    return start < kBoxAtEdge || start + length > 1 - kBoxAtEdge;
}

float unclip(float place, float size, bool isCut)
{
    if (!isCut || std::min(place, 1 - place) > kAnchorAtEdge)
        return place;
    return place < 0.5f ? -size : 1 + size;
}

} // namespace

Point anchorOf(const Box &box, Rule::Anchor anchor)
{
    const float y = box.y + (anchor == Rule::Anchor::Bottom ? box.h : box.h / 2);
    return {std::clamp(box.x + box.w / 2, kInset, 1 - kInset), std::clamp(y, kInset, 1 - kInset)};
}

void AnchorPath::Axis::learn(float place, float side, float share, bool isCut, float weight,
                             double seconds)
{
    const float step = place - last;
    // Whoever really walks goes on the same way, so only a step that turns back is a tremor.
    const float turnBack = step * lastStep < 0 ? std::min(std::abs(step), std::abs(lastStep)) : 0;
    tremor = std::lerp(tremor, turnBack, weight);
    meanStep = std::lerp(meanStep, step, weight);
    meanStepLength = std::lerp(meanStepLength, std::abs(step), weight);
    variance = (1 - weight) * (variance + weight * (place - mean) * (place - mean));
    mean = std::lerp(mean, place, weight);

    const float change = side - lastSide;
    // What comes nearer grows steadily. Its first change is taken for that.
    const auto rate = float(seconds > 0 ? change / lastSide / seconds : 0);
    growth = weight >= 0.5f ? rate : growth;
    const bool isSudden =
        !isCut && std::abs(rate - growth) * seconds > kSuddenChange + kChangePerSecond * seconds;
    growth = std::lerp(growth, rate, weight);
    slip *= float(std::exp(-seconds / (slip < 0 ? kShrinkMemorySeconds : kGrowthMemorySeconds)));
    // A gradual change can undo a slip, but makes none.
    slip = isSudden ? slip + share * change
                    : std::clamp(slip + share * change, std::min(slip, 0.0f), std::max(slip, 0.0f));
    last = place;
    lastStep = step;
    lastSide = side;
}

Stride AnchorPath::strideTo(const Box &box, Rule::Anchor anchor, double time, float aspect)
{
    const Point point = anchorOf(box, anchor);
    const float width = std::max(box.w, kInset), height = std::max(box.h, kInset);
    if (sightings_ == 0) {
        last_ = {.to = point, .toTime = time};
        x_ = {.last = point.x, .lastSide = width};
        y_ = {.last = point.y, .lastSide = height};
    }
    const double seconds = time - last_.toTime;
    const float weight =
        std::max(1 / float(++sightings_),
                 std::min(float(seconds / kPlaceMemorySeconds), kMostWeightOfSighting));
    const bool isCutAcross = touchesFrame(box.x, box.w), isCutDown = touchesFrame(box.y, box.h);
    x_.learn(point.x, width, 0.5f, isCutAcross, weight, seconds);
    y_.learn(point.y, height, anchor == Rule::Anchor::Bottom ? 1 : 0.5f, isCutDown, weight,
             seconds);

    const Point size{std::sqrt(width * height / aspect), std::sqrt(width * height * aspect)};
    const Point deviation{std::sqrt(x_.variance), std::sqrt(y_.variance)};
    const bool isStanding =
        std::hypot(deviation.x / size.x, deviation.y / size.y) < kStandingSpread;
    const auto bandOf = [&](const Axis &axis, float unit) {
        const bool isHeading = std::abs(axis.meanStep) > kSteadyShare * axis.meanStepLength;
        // A first step may be either.
        const bool isAllJitter = sightings_ == 2 || (isStanding && !isHeading);
        const float jitter =
            std::max(kBandPerTremor * axis.tremor,
                     isAllJitter ? kBandPerDeviation * std::sqrt(axis.variance) : 0);
        return std::max(std::clamp(jitter, kNarrowestBand * unit, kWidestBand * unit),
                        kBandPerSlip * std::abs(axis.slip));
    };
    const Point band{bandOf(x_, size.x), bandOf(y_, size.y)};
    return last_ = {.from = last_.to,
                    .to = point,
                    .fromTime = last_.toTime,
                    .toTime = time,
                    .band = band,
                    .unclipped = {unclip(point.x, size.x, isCutAcross),
                                  unclip(point.y, size.y, isCutDown)},
                    .mean = {x_.mean, y_.mean},
                    .spread = {kSpreadPerDeviation * deviation.x + std::abs(x_.slip) + kInset,
                               kSpreadPerDeviation * deviation.y + std::abs(y_.slip) + kInset}};
}

} // namespace onnxinfer::vision
