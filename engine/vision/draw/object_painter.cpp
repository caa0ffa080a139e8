#include "engine/vision/draw/object_painter.h"

#include <algorithm>
#include <cmath>

namespace onnxinfer::drawing {
namespace {

using vision::Point;
using vision::Rect;

constexpr Color kJointColor = 0xffffff;
/// In line widths.
constexpr int kDashLength = 4;
/// A tentative box has this share of each side at either end.
constexpr float kCornerShare = 0.25f;

/// Pose models place hidden joints too, with a low score.
constexpr float kVisibleKeypoint = 0.25f;
/// COCO's: nose, eyes, ears, shoulders, elbows, wrists, hips, knees and ankles, the left first.
constexpr size_t kBodyKeypoints = 17;
constexpr std::pair<int, int> kBones[] = {
    {0, 1}, {0, 2},  {1, 3},  {2, 4},  {3, 5},   {4, 6},   {5, 6},   {5, 7},   {7, 9},
    {6, 8}, {8, 10}, {5, 11}, {6, 12}, {11, 12}, {11, 13}, {13, 15}, {12, 14}, {14, 16}};

/// Calls `draw(start, length)` for each piece of an upright box's side.
template <typename Draw>
void forEachPiece(const vision::Object &object, int side, int lineWidth, Draw draw)
{
    if (object.tentative) {
        const int length = int(std::ceil(kCornerShare * float(side)));
        draw(0, length);
        draw(side - length, length);
        return;
    }
    const int run = object.predicted ? kDashLength * lineWidth : side;
    for (int start = 0; start < side; start += 2 * run)
        draw(start, std::min(run, side - start));
}

} // namespace

std::array<Point, 4> turnedCorners(const vision::Box &box, float angle)
{
    const float cosine = std::cos(angle) / 2;
    const float sine = std::sin(angle) / 2;
    const vision::Affine turn{box.w * cosine, -box.h * sine,  box.x + box.w / 2,
                              box.w * sine,   box.h * cosine, box.y + box.h / 2};
    return {turn(Point{-1, -1}), turn(Point{1, -1}), turn(Point{1, 1}), turn(Point{-1, 1})};
}

std::optional<Rect> visiblePart(const vision::Box &box, const Canvas &canvas)
{
    const auto width = float(canvas.width());
    const auto height = float(canvas.height());
    if (!std::isfinite(box.x + box.y + box.w + box.h) || box.x >= width || box.y >= height ||
        box.x + box.w <= 0 || box.y + box.h <= 0)
        return std::nullopt;
    const auto snap = [](float value, float most) {
        return int(std::lround(std::clamp(value, 0.0f, most)));
    };
    const int x = snap(box.x, width - 1);
    const int y = snap(box.y, height - 1);
    return Rect{x, y, std::max(snap(box.x + box.w, width) - x, 1),
                std::max(snap(box.y + box.h, height) - y, 1)};
}

int ObjectPainter::lineWidthFor(const vision::Box &box) const
{
    const float fitting = std::max(2.0f, std::sqrt(box.w * box.h) / 16);
    return int(std::min(float(lineWidth_), fitting));
}

void ObjectPainter::drawMask(const vision::Findings &findings, Color color)
{
    if (findings.mask)
        canvas_.blend(stencilOf(*findings.mask, canvas_.width(), canvas_.height()), color);
}

void ObjectPainter::drawOutline(const vision::Object &object, Color color)
{
    if (object.angle)
        drawTurned(object, *object.angle, color);
    else
        drawUpright(object, color);
}

void ObjectPainter::drawKeypoints(const std::vector<vision::Keypoint> &keypoints, Color color)
{
    const auto visible = [&](size_t i) { return keypoints[i].score >= kVisibleKeypoint; };
    const bool body = keypoints.size() == kBodyKeypoints;
    for (const auto &[from, to] : kBones) {
        if (body && visible(from) && visible(to)) {
            drawStroke({keypoints[from].position, keypoints[to].position},
                       {float(lineWidth_) + 0.5f}, color);
        }
    }
    for (size_t i = 0; i < keypoints.size(); ++i) {
        if (visible(i)) {
            drawStroke({keypoints[i].position, keypoints[i].position}, {float(2 * lineWidth_ + 1)},
                       body ? kJointColor : color);
        }
    }
}

void ObjectPainter::drawTurned(const vision::Object &object, float angle, Color color)
{
    const auto towards = [](Point from, Point to) {
        return Stroke{
            from, {std::lerp(from.x, to.x, kCornerShare), std::lerp(from.y, to.y, kCornerShare)}};
    };
    const std::array<Point, 4> corners = turnedCorners(object.box, angle);
    std::vector<Stroke> strokes;
    for (Point from = corners.back(); const Point to : corners) {
        if (object.tentative)
            strokes.insert(strokes.end(), {towards(from, to), towards(to, from)});
        else
            strokes.push_back({from, to});
        from = to;
    }
    const int width = lineWidthFor(object.box);
    const int dash = object.predicted && !object.tentative ? kDashLength * width : 0;
    canvas_.stroke(strokes, {float(width) + 0.5f, float(dash)}, color);
}

/// On whole pixels, which is sharper and quicker than strokes.
void ObjectPainter::drawUpright(const vision::Object &object, Color color)
{
    const std::optional<Rect> visible = visiblePart(object.box, canvas_);
    if (!visible)
        return;
    const Rect box = *visible;
    const int width = lineWidthFor(object.box);
    const int across = std::min(width, box.width);
    const int down = std::min(width, box.height);
    forEachPiece(object, box.width, width, [&](int start, int length) {
        for (const int row : {box.y, box.y + box.height - down})
            canvas_.fill({box.x + start, row, length, down}, color);
    });
    forEachPiece(object, box.height, width, [&](int start, int length) {
        for (const int column : {box.x, box.x + box.width - across})
            canvas_.fill({column, box.y + start, across, length}, color);
    });
}

void ObjectPainter::drawStroke(const Stroke &stroke, const Pen &pen, Color color)
{
    canvas_.blend(stencilOf({&stroke, 1}, pen, canvas_.width(), canvas_.height()), color);
}

} // namespace onnxinfer::drawing
