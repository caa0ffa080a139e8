#include "engine/vision/events/outline.h"

#include <algorithm>
#include <cmath>

namespace onnxinfer::vision {
namespace {

/// A point that was drawn by hand this near the frame's edge is meant to be on it.
constexpr float kOnEdge = 0.005f;

/// Below 0 for a point on the left of one who walks from `from` to `to`, with y downwards.
double rightwardsOf(Point from, Point to, Point point)
{
    return (double(to.x) - from.x) * (double(point.y) - from.y) -
           (double(to.y) - from.y) * (double(point.x) - from.x);
}

/// A point on the line counts as on its right, so that a step through a bend crosses one side.
bool isLeftOf(Point from, Point to, Point point)
{
    return rightwardsOf(from, to, point) < 0;
}

Point snappedToEdge(Point point)
{
    const auto snap = [](float value) {
        return value < kOnEdge || value > 1 - kOnEdge ? std::round(value) : value;
    };
    return {snap(point.x), snap(point.y)};
}

} // namespace

Outline::Outline(std::span<const Point> points, bool isClosed)
    : lowest_(snappedToEdge(points[0])), highest_(lowest_)
{
    const auto isEdge = [](float a, float b) { return a == b && (a == 0 || a == 1); };
    double area = 0;
    for (size_t i = 0; i < points.size() - !isClosed; ++i) {
        const Point from = snappedToEdge(points[i]);
        const Point to = snappedToEdge(points[(i + 1) % points.size()]);
        if (from != to)
            sides_.push_back(
                {from, to, isClosed && (isEdge(from.x, to.x) || isEdge(from.y, to.y))});
        lowest_ = {std::min(lowest_.x, to.x), std::min(lowest_.y, to.y)};
        highest_ = {std::max(highest_.x, to.x), std::max(highest_.y, to.y)};
        area += rightwardsOf({}, from, to) / 2;
        length_ += std::hypot(to.x - from.x, to.y - from.y);
    }
    thickness_ = length_ > 0 ? float(std::abs(area) / length_) : 0;
}

int Outline::crossings(Point from, Point to) const
{
    int count = 0;
    for (const Side &side : sides_) {
        const bool wasLeft = isLeftOf(side.from, side.to, from);
        if (wasLeft != isLeftOf(side.from, side.to, to) &&
            isLeftOf(from, to, side.from) != isLeftOf(from, to, side.to))
            count += wasLeft ? 1 : -1;
    }
    return count;
}

bool Outline::isClearOf(Point point, Point radii) const
{
    return std::ranges::none_of(sides_, [&](const Side &side) {
        // In these units the ellipse is the unit circle.
        const Point start{(side.from.x - point.x) / radii.x, (side.from.y - point.y) / radii.y};
        const Point way{(side.to.x - side.from.x) / radii.x, (side.to.y - side.from.y) / radii.y};
        const float share = std::clamp(
            -(start.x * way.x + start.y * way.y) / (way.x * way.x + way.y * way.y), 0.0f, 1.0f);
        const Point nearest{start.x + share * way.x, start.y + share * way.y};
        return !side.isAlongEdge && nearest.x * nearest.x + nearest.y * nearest.y <= 1;
    });
}

bool Outline::mayMeet(Point from, Point to) const
{
    return std::max(from.x, to.x) >= lowest_.x && std::min(from.x, to.x) <= highest_.x &&
           std::max(from.y, to.y) >= lowest_.y && std::min(from.y, to.y) <= highest_.y;
}

bool Outline::contains(Point point) const
{
    return mayMeet(point, point) && crossings({-1, point.y}, point) != 0;
}

bool Outline::crossesItself() const
{
    const auto straddles = [](const Side &a, const Side &b) {
        return rightwardsOf(a.from, a.to, b.from) * rightwardsOf(a.from, a.to, b.to) < 0;
    };
    return std::ranges::any_of(sides_, [&](const Side &a) {
        return std::ranges::any_of(
            sides_, [&](const Side &b) { return straddles(a, b) && straddles(b, a); });
    });
}

} // namespace onnxinfer::vision
