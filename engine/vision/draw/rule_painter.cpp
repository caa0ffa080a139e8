#include "engine/vision/draw/rule_painter.h"

#include <algorithm>
#include <cmath>
#include <iterator>

namespace onnxinfer::drawing {
namespace {

using vision::Point;
using vision::Rect;
using Direction = vision::Event::Direction;
using RuleKind = vision::Rule::Kind;

/// Paler than any object's.
constexpr Color kLineColor = 0xffffff;
constexpr Color kZoneColor = 0x9adcff;
constexpr Color kMaskColor = 0xb0b0b0;
constexpr Color kLitColor = 0xfff04d;
constexpr Color kZoneTint = 0x2fa8ff;
constexpr Color kMaskLabelColor = 0x606060;
/// Under counts and masks, and on both sides of a line so that it shows on any ground.
constexpr Color kDarkColor = 0x202020;
constexpr float kCasingOpacity = 0.55f;
constexpr uint8_t kZoneOpacity = 44;
constexpr uint8_t kMaskTintOpacity = 80;

constexpr int kStationSteps = 48;
constexpr float kMostArrows = 3;
/// In line widths.
constexpr float kArrowLength = 16;
constexpr float kRoomForArrow = 120;

Point stepFrom(Point point, Point direction, float distance)
{
    return {point.x + direction.x * distance, point.y + direction.y * distance};
}

float lengthOf(const Stroke &stroke)
{
    return std::hypot(stroke.to.x - stroke.from.x, stroke.to.y - stroke.from.y);
}

/// On a screen, whose y runs down.
Point rightOf(Point direction)
{
    return {-direction.y, direction.x};
}

/// A negative length points the other way.
std::array<Stroke, 3> arrowThrough(Point centre, Point direction, float length, float headShare)
{
    const Point tip = stepFrom(centre, direction, length / 2);
    const float head = headShare * length;
    const Point neck = stepFrom(tip, direction, -head);
    return {{{stepFrom(centre, direction, -length / 2), tip},
             {stepFrom(neck, rightOf(direction), 0.8f * head), tip},
             {stepFrom(neck, rightOf(direction), -0.8f * head), tip}}};
}

std::vector<Stroke> sidesThrough(const std::vector<Point> &points, bool closed)
{
    std::vector<Stroke> sides;
    for (size_t i = 0; i + (closed ? 0 : 1) < points.size(); ++i)
        sides.push_back({points[i], points[(i + 1) % points.size()]});
    return sides;
}

bool intersect(const Rect &a, const Rect &b)
{
    return a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height &&
           b.y < a.y + a.height;
}

} // namespace

RulePainter::RulePainter(Canvas &canvas, TagRenderer &text, int lineWidth,
                         std::span<const vision::RuleCounts> rules, const LitRules &lit)
    : canvas_(canvas), text_(text), lineWidth_(float(lineWidth)), lit_(lit)
{
    for (const vision::RuleCounts &counts : rules) {
        const vision::Rule &rule = *counts.rule;
        Shape &shape = shapes_.emplace_back(Shape{&counts});
        for (const Point point : rule.points)
            shape.points.push_back(counts.toFrame(point));
        // An area's label goes under it, since what stands in it reaches upwards.
        if (rule.kind != RuleKind::Line) {
            const auto height = [](Point point) { return std::pair(-point.y, point.x); };
            std::ranges::rotate(shape.points, std::ranges::min_element(shape.points, {}, height));
        }
        shape.sides = sidesThrough(shape.points, rule.kind != RuleKind::Line);
        shape.stations = stationsOf(shape);

        const auto event = lit.lower_bound({rule.name, std::nullopt});
        shape.isLit = event != lit.end() && event->first == rule.name;
        constexpr Color colors[] = {kLineColor, kZoneColor, kMaskColor};
        shape.color = shape.isLit ? kLitColor : colors[size_t(rule.kind)];
    }
}

std::vector<RulePainter::Station> RulePainter::stationsOf(const Shape &shape) const
{
    float total = 0;
    for (const Stroke &side : shape.sides)
        total += lengthOf(side);
    // Counts that were made before the picture was mirrored keep their directions.
    const vision::Affine &toCanvas = shape.counts->toFrame;
    const float hand = toCanvas.xx * toCanvas.yy < toCanvas.xy * toCanvas.yx ? -1 : 1;

    std::vector<Station> stations;
    int step = 0;
    float start = 0;
    for (const Stroke &side : shape.sides) {
        const float length = lengthOf(side);
        for (; step <= kStationSteps && length > 0; ++step) {
            const float distance = total * (float(step) / kStationSteps);
            if (distance > start + length)
                break;
            const Point along{(side.to.x - side.from.x) / length,
                              (side.to.y - side.from.y) / length};
            const Point at = stepFrom(side.from, along, distance - start);
            if (at.x > -1 && at.y > -1 && at.x < float(canvas_.width() + 1) &&
                at.y < float(canvas_.height() + 1))
                stations.push_back({at, stepFrom({}, rightOf(along), hand)});
        }
        start += length;
    }
    return stations;
}

void RulePainter::drawTints()
{
    for (const Shape &shape : shapes_) {
        if (shape.counts->rule->kind == RuleKind::Zone)
            canvas_.tint(shape.points, shape.isLit ? kLitColor : kZoneTint, kZoneOpacity);
        else if (shape.counts->rule->kind == RuleKind::Mask)
            canvas_.tint(shape.points, kDarkColor, kMaskTintOpacity);
    }
}

void RulePainter::drawLines()
{
    for (const Shape &shape : shapes_) {
        switch (shape.counts->rule->kind) {
        case RuleKind::Line: drawLine(shape); break;
        case RuleKind::Zone: canvas_.stroke(shape.sides, {lineWidth_}, shape.color); break;
        case RuleKind::Mask:
            canvas_.stroke(shape.sides, {std::max(lineWidth_ / 2, 1.0f), 3 * lineWidth_},
                           shape.color);
            break;
        }
    }
}

std::vector<Stroke> RulePainter::arrowsAcross(const std::vector<Station> &stations) const
{
    float length = 0;
    for (size_t i = 1; i < stations.size(); ++i)
        length += lengthOf({stations[i - 1].position, stations[i].position});
    const auto count = size_t(std::clamp(length / (kRoomForArrow * lineWidth_), 1.0f, kMostArrows));
    const float arrowLength = kArrowLength * lineWidth_;

    std::vector<Stroke> strokes;
    for (size_t i = 0; i < count && !stations.empty(); ++i) {
        const Station &station = stations[(2 * i + 1) * stations.size() / (2 * count)];
        // More of it lies ahead of the line, to keep its head clear.
        const Point centre = stepFrom(station.position, station.forward, arrowLength / 8);
        std::ranges::copy(arrowThrough(centre, station.forward, arrowLength, 0.25f),
                          std::back_inserter(strokes));
    }
    return strokes;
}

void RulePainter::drawLine(const Shape &line)
{
    std::vector<Stroke> strokes = arrowsAcross(line.stations);
    strokes.insert(strokes.end(), line.sides.begin(), line.sides.end());
    std::vector<Stroke> casing = strokes;
    for (Stroke &stroke : casing)
        stroke.opacity = kCasingOpacity;
    const float width = lineWidth_ + 1 + (line.isLit ? lineWidth_ / 2 : 0);
    canvas_.stroke(casing, {width + std::max(lineWidth_ / 2, 2.0f)}, kDarkColor);
    canvas_.stroke(strokes, {width}, line.color);
}

void RulePainter::drawLabels(std::vector<Rect> &taken)
{
    for (const Shape &shape : shapes_) {
        if (!shape.stations.empty())
            drawLabel(shape, taken);
    }
}

std::vector<RulePainter::Cell> RulePainter::cellsOf(const Shape &shape) const
{
    const vision::RuleCounts &counts = *shape.counts;
    const std::string &name = counts.rule->name;
    const auto crossings = [&](int64_t count, Direction direction) {
        return Cell{{std::to_string(count)},
                    lit_.contains({name, direction}) ? kLitColor : kDarkColor,
                    direction};
    };
    switch (counts.rule->kind) {
    case RuleKind::Line:
        return {{{name}, kLineColor},
                crossings(counts.forward, Direction::Forward),
                crossings(counts.backward, Direction::Backward)};
    case RuleKind::Zone:
        return {{{name}, shape.color},
                {{std::to_string(counts.inside) + " inside,",
                  std::to_string(counts.entered) + " entered"},
                 kDarkColor}};
    default: return {{{name}, kMaskLabelColor}};
    }
}

/// On a line, and under an area.
Rect RulePainter::labelAt(const Shape &shape, const Station &station, TagSize size) const
{
    int x = int(station.position.x) - size.width / 2;
    int y = int(station.position.y);
    if (shape.counts->rule->kind == RuleKind::Line) {
        y -= size.height / 2;
    } else {
        const auto [left, right] = std::ranges::minmax(
            shape.stations, {}, [](const Station &other) { return other.position.x; });
        x = std::max(std::min(x, int(right.position.x) - size.width), int(left.position.x));
    }
    return {std::max(std::min(x, canvas_.width() - size.width), 0),
            std::max(std::min(y, canvas_.height() - size.height), 0), size.width, size.height};
}

void RulePainter::drawLabel(const Shape &shape, std::vector<Rect> &taken)
{
    const std::vector<Cell> cells = cellsOf(shape);
    const int arrowRoom = text_.fontSize() * 4 / 3;
    TagSize size;
    for (const Cell &cell : cells) {
        const TagSize words = text_.measure(cell.caption);
        size = {size.width + words.width + (cell.direction ? arrowRoom : 0),
                std::max(size.height, words.height)};
    }

    const auto clear = std::ranges::find_if(shape.stations, [&](const Station &station) {
        const Rect area = labelAt(shape, station, size);
        return std::ranges::none_of(taken,
                                    [&](const Rect &other) { return intersect(area, other); });
    });
    const Station &station = clear != shape.stations.end() ? *clear : shape.stations.front();
    Rect area = taken.emplace_back(labelAt(shape, station, size));

    const auto fontSize = float(text_.fontSize());
    for (const Cell &cell : cells) {
        if (cell.direction) {
            canvas_.fill({area.x, area.y, arrowRoom, area.height}, cell.background);
            const Point centre{float(area.x + arrowRoom) - 0.45f * fontSize,
                               float(area.y) + float(area.height) / 2};
            const float length = (cell.direction == Direction::Forward ? 0.75f : -0.75f) * fontSize;
            canvas_.stroke(arrowThrough(centre, station.forward, length, 0.4f),
                           {std::max(fontSize / 10, 1.0f)}, inkOn(cell.background));
            area.x += arrowRoom;
        }
        area.width = text_.measure(cell.caption).width;
        text_.draw(canvas_, cell.caption, area, cell.background);
        area.x += area.width;
    }
}

} // namespace onnxinfer::drawing
