#include "engine/vision/events/passage.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace onnxinfer::vision {
namespace {

/// This share of the band is enough to cross a line, for one who stays that far past it this long.
constexpr float kLastingShare = 0.6f;
constexpr double kLastingSeconds = 0.25;
/// A track that begins nearer to a line than this share of the band has come from neither side.
constexpr float kStartShare = 0.25f;

/// One who stands on one side of a zone's border, inside the band, is there after both of these.
constexpr double kSettlingSeconds = 2;
constexpr int kSettlingSightings = 12;
/// Along one stride.
constexpr float kMostPointsTried = 32;

Point innerBandOf(const Stride &stride)
{
    return {kLastingShare * stride.band.x, kLastingShare * stride.band.y};
}

std::optional<Event::Direction> directionOf(int crossings)
{
    if (crossings == 0)
        return std::nullopt;
    return crossings > 0 ? Event::Direction::Forward : Event::Direction::Backward;
}

} // namespace

/// Where it began is judged only later, when its jitter is known.
bool LinePassage::knowsSide(const Stride &stride, const Outline &line) const
{
    return !start_ ||
           line.isClearOf(*start_, {kStartShare * stride.band.x, kStartShare * stride.band.y});
}

std::optional<Event::Direction> LinePassage::take(const Stride &stride, const Outline &line)
{
    if (!std::exchange(hasBegun_, true)) {
        start_ = stride.from == stride.to ? stride.unclipped : stride.from;
        crossings_ = line.crossings(*start_, stride.from);
    }
    if (const int now =
            line.mayMeet(stride.from, stride.to) ? line.crossings(stride.from, stride.to) : 0;
        now != 0) {
        crossings_ += now;
        pastSince_.reset();
    }
    if ((!start_ && crossings_ == 0) || !line.isClearOf(stride.to, innerBandOf(stride))) {
        pastSince_.reset();
        return std::nullopt;
    }
    pastSince_ = pastSince_.value_or(stride.toTime);
    // A first box tells nothing of the jitter, and so cannot be clear at once.
    const bool isFarPast =
        stride.toTime > stride.fromTime && line.isClearOf(stride.to, stride.band);
    if (!isFarPast && stride.toTime - *pastSince_ < kLastingSeconds)
        return std::nullopt;
    const auto direction = knowsSide(stride, line) ? directionOf(crossings_) : std::nullopt;
    start_.reset();
    crossings_ = 0;
    return direction;
}

std::optional<Event::Direction> LinePassage::end(const Stride &last, const Outline &line,
                                                 bool hasLeft) const
{
    const Point to = hasLeft ? last.unclipped : last.to;
    return hasBegun_ && knowsSide(last, line) && line.isClearOf(to, innerBandOf(last))
               ? directionOf(crossings_ + line.crossings(last.to, to))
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
    const auto points =
        int(std::clamp(std::ceil(std::max(std::abs(way.x) / depth.x, std::abs(way.y) / depth.y)),
                       1.0f, kMostPointsTried));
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
    if (isWithin_ != isInside_ && sightingsSince_ == kSettlingSightings &&
        stride.toTime - since_ >= kSettlingSeconds && zone.isClearOf(stride.mean, stride.spread))
        settle();
}

} // namespace onnxinfer::vision
