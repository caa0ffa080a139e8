#include "engine/vision/events/passage.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace onnxinfer::vision {
namespace {

// The dead band, in sides of the box.
constexpr float kNarrowestBandAcross = 0.38f;
constexpr float kNarrowestBandDown = 0.1f;
constexpr float kWidestBand = 0.7f;
/// Of the jitter. For Gaussian noise that is between four and five deviations.
constexpr float kBandPerJitter = 8;
/// Of the way that the anchor has moved only because the box is not of its usual size.
constexpr float kBandPerSlip = 1.8f;
constexpr double kSizeMemorySeconds = 1;
/// This share of the band is enough to cross a line, for one who stays that far past it this long.
constexpr float kLastingShare = 0.6f;
constexpr double kLastingSeconds = 0.25;
/// The jitter is the mean of about this many sightings...
constexpr int kJitterMemory = 50;
/// ...and begins as if this many had called for the widest band.
constexpr int kJitterDoubt = 2;

/// In fractions of the frame.
constexpr float kInset = 1e-4f;
constexpr float kNearEdge = 0.01f;

/// One who stands in a zone, but within its dead band, has entered after both of these.
constexpr double kSettlingSeconds = 1;
constexpr int kSettlingSightings = 12;
/// Along one stride.
constexpr int kMostPointsTried = 32;

/// Whoever really walks goes on the same way, so only a step that turns back tells of jitter.
float turnBack(float before, float step)
{
    return before * step < 0 ? std::min(std::abs(before), std::abs(step)) : 0;
}

std::optional<Event::Direction> directionOf(int crossings)
{
    if (crossings == 0)
        return std::nullopt;
    return crossings > 0 ? Event::Direction::Forward : Event::Direction::Backward;
}

} // namespace

Point anchorOf(const Box &box, Rule::Anchor anchor)
{
    const float y = box.y + (anchor == Rule::Anchor::Bottom ? box.h : box.h / 2);
    return {std::clamp(box.x + box.w / 2, kInset, 1 - kInset), std::clamp(y, kInset, 1 - kInset)};
}

Stride Pacer::strideTo(const Box &box, Rule::Anchor anchor, double time)
{
    const Point point = anchorOf(box, anchor);
    const Point size{std::max(box.w, kInset), std::max(box.h, kInset)};
    if (sightings_ == 0) {
        usualSize_ = size;
        last_ = {.to = point, .toTime = time};
        jitter_ = {kWidestBand / kBandPerJitter, kWidestBand / kBandPerJitter};
    }
    const Point step{(point.x - last_.to.x) / size.x, (point.y - last_.to.y) / size.y};
    if (sightings_ >= 2) {
        const float weight = 1 / float(sightings_ - 1 + kJitterDoubt);
        jitter_ = {std::lerp(jitter_.x, turnBack(lastStep_.x, step.x), weight),
                   std::lerp(jitter_.y, turnBack(lastStep_.y, step.y), weight)};
    }
    sightings_ = std::min(sightings_ + 1, kJitterMemory);
    lastStep_ = step;

    // When the feet are hidden the box shrinks, and its anchor moves although nobody has.
    const Point slip{std::abs(size.x - usualSize_.x) / 2,
                     std::abs(size.y - usualSize_.y) /
                         (anchor == Rule::Anchor::Bottom ? 1.0f : 2.0f)};
    const Point band{
        std::max(kBandPerSlip * slip.x, size.x * std::clamp(kBandPerJitter * jitter_.x,
                                                            kNarrowestBandAcross, kWidestBand)),
        std::max(kBandPerSlip * slip.y,
                 size.y * std::clamp(kBandPerJitter * jitter_.y, kNarrowestBandDown, kWidestBand))};
    const auto learnt =
        float(1 - std::exp(-std::min(time - last_.toTime, 0.5) / kSizeMemorySeconds));
    usualSize_ = {std::lerp(usualSize_.x, size.x, learnt), std::lerp(usualSize_.y, size.y, learnt)};
    const auto outwards = [](float start, float length) {
        return float((start + length > 1 - kNearEdge) - (start < kNearEdge));
    };
    const Point beyond{point.x + 2 * band.x * outwards(box.x, box.w),
                       point.y + 2 * band.y * outwards(box.y, box.h)};
    return last_ = {last_.to, point, last_.toTime, time, band, beyond};
}

std::optional<Event::Direction> LinePassage::take(const Stride &stride, const Outline &line)
{
    if (!start_)
        start_ = stride.from == stride.to ? stride.beyond : stride.from;
    const int before = crossings_;
    if (line.mayMeet(stride.from, stride.to))
        crossings_ += line.crossings(stride.from, stride.to);
    const Point inner{kLastingShare * stride.band.x, kLastingShare * stride.band.y};
    const bool isPast = (!hasSide_ || crossings_ != 0) && line.isClearOf(stride.to, inner);
    if (!std::exchange(isPast_, isPast) || crossings_ != before)
        pastSince_ = stride.toTime;
    if (!isPast ||
        (stride.toTime - pastSince_ < kLastingSeconds && !line.isClearOf(stride.to, stride.band)))
        return std::nullopt;
    // Where it began is judged only now, since a new track's band is wide.
    const bool counts = std::exchange(hasSide_, true) || line.isClearOf(*start_, inner);
    const int crossings = std::exchange(crossings_, 0);
    return counts ? directionOf(crossings) : std::nullopt;
}

std::optional<Event::Direction> LinePassage::end(const Stride &last, const Outline &line) const
{
    return hasSide_ && line.isClearOf(last.beyond, last.band) ? directionOf(crossings_)
                                                              : std::nullopt;
}

void ZonePassage::take(const Stride &stride, const Outline &zone,
                       const std::function<void(double)> &change)
{
    if (!isInside_ && !zone.mayMeet(stride.from, stride.to)) {
        isWithin_ = false;
        return;
    }
    // A narrow zone must leave room to be in it.
    const Point depth{std::min(stride.band.x, zone.thickness() / 2),
                      std::min(stride.band.y, zone.thickness() / 2)};
    // Where inferences are rare, one stride may lead right through it.
    const Point way{stride.to.x - stride.from.x, stride.to.y - stride.from.y};
    const int points =
        int(std::clamp(std::ceil(std::max(std::abs(way.x) / depth.x, std::abs(way.y) / depth.y)),
                       1.0f, float(kMostPointsTried)));
    const auto settle = [&] {
        isInside_ = isWithin_;
        change(since_);
    };
    for (int i = 1; i <= points; ++i) {
        const float share = float(i) / float(points);
        const Point point{stride.from.x + share * way.x, stride.from.y + share * way.y};
        if (const bool isWithin = zone.contains(point);
            std::exchange(isWithin_, isWithin) != isWithin) {
            since_ = std::lerp(stride.fromTime, stride.toTime, double(share));
            sightingsSince_ = 0;
        }
        if (isWithin_ != isInside_ && zone.isClearOf(point, isWithin_ ? depth : stride.band))
            settle();
    }
    sightingsSince_ = std::min(sightingsSince_ + 1, kSettlingSightings);
    if (isWithin_ && !isInside_ && sightingsSince_ == kSettlingSightings &&
        stride.toTime - since_ >= kSettlingSeconds)
        settle();
}

} // namespace onnxinfer::vision
