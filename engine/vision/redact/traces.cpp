#include "engine/vision/redact/traces.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace onnxinfer::redaction {
namespace {

using vision::Box;
using vision::Object;
using vision::Point;

/// How far an object strays from its course in a second, in its own shorter sides. Like a random
/// walk, that grows with the root of the time.
constexpr float kStraying = 0.5f;
/// The same while its course is unknown.
constexpr float kStrayingAtFirst = 1.5f;
/// Beyond this, its speed says nothing about where it is.
constexpr double kLongestCourseSeconds = 2;
/// Speeds are averaged over about this long, since boxes jitter.
constexpr double kSpeedSeconds = 0.2;
/// In this time, most of the memory of a larger box fades.
constexpr double kFadingSeconds = 0.7;
/// An object is compared with this many traces to its left, and as many to its right.
constexpr ptrdiff_t kNeighbours = 32;

float ageOf(const Trace &trace, double now)
{
    return float(std::min(now - trace.seenAt, kLongestCourseSeconds));
}

Point travelIn(const Trace &trace, float seconds)
{
    const Point velocity = trace.velocity.value_or(Point{});
    return {velocity.x * seconds, velocity.y * seconds};
}

Box expectedAt(double now, const Trace &trace, const Box &box)
{
    const Point travel = travelIn(trace, ageOf(trace, now));
    return {box.x + travel.x, box.y + travel.y, box.w, box.h};
}

/// A mask's bounds say little of these, since a speck or a raised arm moves them.
struct Bulk {
    Point centre;
    Point size;
};

Bulk bulkOf(const Object &object)
{
    const std::optional<vision::Mask> &mask = object.findings.mask;
    if (!mask)
        return {centreOf(object.box), {object.box.w, object.box.h}};
    int64_t cells = 0, columns = 0, rows = 0;
    auto value = mask->values->begin();
    for (int row = 0; row < mask->height; ++row) {
        for (int column = 0; column < mask->width; ++column) {
            const bool belongs = *value++ > mask->threshold;
            cells += belongs;
            columns += belongs ? column : 0;
            rows += belongs ? row : 0;
        }
    }
    const vision::Affine &to = mask->toFrame;
    const auto count = float(std::max<int64_t>(cells, 1));
    const float area = count * std::abs(to.xx * to.yy - to.xy * to.yx);
    // Its parts are thinner than a square of its area.
    const float breadth = std::sqrt(std::min(area, mask->limit.w * mask->limit.h)) / 2;
    return {to(Point{float(columns) / count + 0.5f, float(rows) / count + 0.5f}),
            {breadth, breadth}};
}

/// The age that its patch allows for.
float allowanceOf(const Trace &trace, double now)
{
    return ageOf(trace, std::max(now, trace.seenAt + trace.usualWait));
}

/// How far that is along the object's own axes, at most.
Point alongAxesOf(const Object &object, Point travel)
{
    const float length = std::hypot(travel.x, travel.y);
    return object.angle || object.findings.mask ? Point{length, length}
                                                : Point{std::abs(travel.x), std::abs(travel.y)};
}

Box fadedInto(const Box &box, const Box &earlier, double seconds)
{
    const auto kept = float(std::exp(-seconds / kFadingSeconds));
    return around(box, {std::lerp(box.x, earlier.x, kept), std::lerp(box.y, earlier.y, kept),
                        std::lerp(box.w, earlier.w, kept), std::lerp(box.h, earlier.h, kept)});
}

/// Lower is likelier. Nothing if the object cannot be the trace's.
std::optional<float> costOf(const Trace &trace, const Box &expected, const Object &object,
                            float age, bool mustOverlap)
{
    const Object &known = trace.object;
    if (known.kind.label != object.kind.label ||
        (known.trackId && object.trackId && known.trackId != object.trackId))
        return std::nullopt;
    const Box &box = object.box;
    const Point a = centreOf(expected), b = centreOf(box);
    const float distance = std::hypot((a.x - b.x) / std::max({expected.w, box.w, 1.0f}),
                                      (a.y - b.y) / std::max({expected.h, box.h, 1.0f}));
    const float growth =
        std::abs(std::log((box.w + 1) * (box.h + 1) / ((expected.w + 1) * (expected.h + 1))));
    const bool isNear = mustOverlap ? overlapOf(expected, box) > 0.2f
                                    : distance < 0.5f + 2 * std::sqrt(age) && growth < 0.7f;
    return isNear ? std::optional(distance + growth) : std::nullopt;
}

} // namespace

Patch patchToHide(const Trace &trace, double now, float margin)
{
    Object object = trace.object;
    const Point size = bulkOf(object).size;
    // What was seen once and is then missed is seldom there at all, so it stops spreading.
    const float age = allowanceOf(trace, trace.velocity ? now : trace.missedAt.value_or(now));
    const float straying =
        (trace.velocity ? kStraying : kStrayingAtFirst) * std::sqrt(age) * std::min(size.x, size.y);
    const Point travel = travelIn(trace, age / 2);
    const Point way = alongAxesOf(object, travel);
    object.box = trace.extent.value_or(object.box);
    transform(object, {.x0 = travel.x, .y0 = travel.y});
    return {object.box,
            object.angle,
            std::move(object.findings.mask),
            {margin * size.x + straying + way.x, margin * size.y + straying + way.y}};
}

Patch patchToShow(const Trace &trace, double now)
{
    const Object &object = trace.object;
    const Point size = bulkOf(object).size;
    const float age = allowanceOf(trace, now);
    const float straying = kStraying * age * std::min(size.x, size.y);
    const Point way = alongAxesOf(object, travelIn(trace, age));
    return {object.box, object.angle, object.findings.mask, {straying + way.x, straying + way.y}};
}

std::vector<int> continuations(std::span<const Trace> traces,
                               std::span<const Object *const> objects, double now, bool mustOverlap)
{
    struct Expected {
        Box box;
        int trace;
    };
    std::vector<Expected> expected;
    for (const Trace &trace : traces)
        expected.push_back({expectedAt(now, trace, trace.object.box), int(expected.size())});
    const auto across = [](const Expected &entry) { return centreOf(entry.box).x; };
    std::ranges::sort(expected, {}, across);

    std::vector<std::tuple<float, int, int>> pairs;
    for (int i = 0; i < std::ssize(objects); ++i) {
        const ptrdiff_t middle =
            std::ranges::lower_bound(expected, centreOf(objects[i]->box).x, {}, across) -
            expected.begin();
        const ptrdiff_t end = std::min(middle + kNeighbours, std::ssize(expected));
        for (ptrdiff_t at = std::max<ptrdiff_t>(middle - kNeighbours, 0); at < end; ++at) {
            const auto &[box, place] = expected[at];
            const Trace &trace = traces[place];
            if (mustOverlap && trace.seenAt == now)
                continue;
            if (const auto cost = costOf(trace, box, *objects[i], ageOf(trace, now), mustOverlap))
                pairs.emplace_back(*cost, i, place);
        }
    }
    std::ranges::sort(pairs);

    std::vector<int> places(objects.size(), -1);
    std::vector<bool> isTaken(traces.size());
    for (const auto &[cost, object, place] : pairs) {
        if (places[object] < 0 && !isTaken[place]) {
            places[object] = place;
            isTaken[place] = true;
        }
    }
    return places;
}

void advance(Trace &trace, Object object, double before, double now)
{
    // Frames may be stamped a nanosecond apart.
    const double seconds = std::max(now - trace.seenAt, 1e-3);
    const Point from = bulkOf(trace.object).centre, to = bulkOf(object).centre;
    const Point measured{float((to.x - from.x) / seconds), float((to.y - from.y) / seconds)};
    const Point known = trace.velocity.value_or(measured);
    trace.velocity = known;
    const Box earlier = expectedAt(now, trace, trace.extent.value_or(boundsOf(trace.object)));
    trace.extent.reset();
    if (!object.angle && !object.findings.mask)
        trace.extent = fadedInto(object.box, earlier, seconds);

    const auto weight = float(seconds / (seconds + kSpeedSeconds));
    trace.velocity = {std::lerp(known.x, measured.x, weight),
                      std::lerp(known.y, measured.y, weight)};
    if (!trace.missedAt)
        trace.usualWait = std::max(before - trace.seenAt, 0.0);
    trace.object = std::move(object);
    trace.seenAt = now;
    trace.missedAt.reset();
}

} // namespace onnxinfer::redaction
