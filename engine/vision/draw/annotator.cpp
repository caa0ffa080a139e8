#include "engine/vision/draw/annotator.h"

#include "engine/vision/draw/caption.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

namespace onnxinfer::drawing {
namespace {

using vision::Point;
using vision::Rect;

/// Neighbours differ in hue, and none is close to black, white or grey.
constexpr Color kPalette[] = {0x2ee66b, 0x1e6bff, 0xffc21a, 0xe8202a, 0x19d9e6, 0xa635e8, 0xff8a1f,
                              0xd4187f, 0xb8f02b, 0x007f86, 0xff9ecb, 0x5a3fe0, 0x9a5a14};
constexpr Color kFrameTagColor = 0x202020;
constexpr Color kJointColor = 0xffffff;
constexpr int kSmallestFont = 10;

/// Pose models place hidden joints too, with a low score.
constexpr float kVisibleKeypoint = 0.25f;
/// COCO's: nose, eyes, ears, shoulders, elbows, wrists, hips, knees and ankles, the left first.
constexpr size_t kBodyKeypoints = 17;
constexpr std::pair<int, int> kBones[] = {
    {0, 1}, {0, 2},  {1, 3},  {2, 4},  {3, 5},   {4, 6},   {5, 6},   {5, 7},   {7, 9},
    {6, 8}, {8, 10}, {5, 11}, {6, 12}, {11, 12}, {11, 13}, {13, 15}, {12, 14}, {14, 16}};

/// By track, or else by class. What lies inside a tracked object has its colour.
std::vector<Color> colorsOf(const std::vector<vision::Object> &objects)
{
    std::vector<Color> colors;
    colors.reserve(objects.size());
    std::map<int, int64_t> trackOf;
    for (const vision::Object &object : objects) {
        std::optional<int64_t> track = object.trackId;
        if (!track && object.parentId && trackOf.contains(*object.parentId))
            track = trackOf[*object.parentId];
        if (track)
            trackOf[object.id] = *track;
        const uint64_t index = track ? uint64_t(*track) - 1 : unsigned(object.kind.classId);
        colors.push_back(kPalette[index % std::size(kPalette)]);
    }
    return colors;
}

/// Clockwise.
std::array<Point, 4> turnedCorners(const vision::Box &box, float angle)
{
    const float cosine = std::cos(angle) / 2;
    const float sine = std::sin(angle) / 2;
    const vision::Affine turn{box.w * cosine, -box.h * sine,  box.x + box.w / 2,
                              box.w * sine,   box.h * cosine, box.y + box.h / 2};
    return {turn(Point{-1, -1}), turn(Point{1, -1}), turn(Point{1, 1}), turn(Point{-1, 1})};
}

/// Takes results in the canvas's pixels.
class Annotator {
public:
    Annotator(Canvas &canvas, TagRenderer &tags)
        : canvas_(canvas), tags_(tags),
          fontSize_(std::max(kSmallestFont,
                             int(std::sqrt(double(canvas.width()) * canvas.height()) / 50))),
          lineWidth_((fontSize_ + 4) / 8)
    {
    }

    void drawMask(const vision::Findings &findings, Color color)
    {
        if (findings.mask)
            canvas_.blend(stencilOf(*findings.mask, canvas_.width(), canvas_.height()), color);
    }

    /// Dashed for a prediction.
    void drawOutline(const vision::Object &object, Color color)
    {
        const int dash = object.predicted ? 4 * lineWidth_ : 0;
        if (object.angle) {
            const auto [a, b, c, d] = turnedCorners(object.box, *object.angle);
            stroke({{a, b}, {b, c}, {c, d}, {d, a}}, {float(lineWidth_) + 0.5f, float(dash)},
                   color);
        } else if (const std::optional<Rect> box = place(object.box)) {
            drawUpright(*box, dash, color);
        }
    }

    void drawKeypoints(const std::vector<vision::Keypoint> &keypoints, Color color)
    {
        const auto visible = [&](size_t i) { return keypoints[i].score >= kVisibleKeypoint; };
        const bool body = keypoints.size() == kBodyKeypoints;
        for (const auto &[from, to] : kBones) {
            if (body && visible(from) && visible(to)) {
                stroke({{keypoints[from].position, keypoints[to].position}},
                       {float(lineWidth_) + 0.5f}, color);
            }
        }
        for (size_t i = 0; i < keypoints.size(); ++i) {
            if (visible(i)) {
                stroke({{keypoints[i].position, keypoints[i].position}},
                       {float(2 * lineWidth_ + 1)}, body ? kJointColor : color);
            }
        }
    }

    /// Above the box, or inside it where the canvas ends.
    void drawTag(const vision::Object &object, Color color)
    {
        std::optional<Rect> box = place(boundsOf(object));
        if (!box)
            return;
        const Tag tag = render(captionOf(object), color);
        if (object.angle) {
            // The corner of its bounds may be far from a turned box.
            const Point top =
                std::ranges::min(turnedCorners(object.box, *object.angle), {}, &Point::y);
            if (top.x - float(tag.width) > float(box->x))
                box->x = int(std::min(top.x - float(tag.width), float(canvas_.width())));
        }
        const int x = std::min(box->x, canvas_.width() - tag.width);
        const int y = box->y >= tag.height ? box->y - tag.height
                                           : std::min(box->y, canvas_.height() - tag.height);
        draw(tag, std::max(x, 0), std::max(y, 0));
    }

    /// Down the top left corner, as many as fit.
    void drawList(const std::vector<Caption> &lines)
    {
        int y = 0;
        for (const Caption &line : lines) {
            const Tag tag = render(line, kFrameTagColor);
            if (y > 0 && y + tag.height > canvas_.height())
                break;
            draw(tag, 0, y);
            y += tag.height;
        }
    }

private:
    struct Tag {
        Color background = 0;
        std::vector<std::shared_ptr<const Image>> pieces;
        int width = 0;
        int height = 0;
    };

    Tag render(const Caption &caption, Color background)
    {
        Tag tag{background};
        for (const std::string &text : caption) {
            if (tag.width >= canvas_.width())
                break;
            tag.pieces.push_back(tags_.render(text, {background, fontSize_, canvas_.width()}));
            tag.width += tag.pieces.back()->width;
            tag.height = std::max(tag.height, tag.pieces.back()->height);
        }
        return tag;
    }

    void draw(const Tag &tag, int x, int y)
    {
        for (const auto &piece : tag.pieces) {
            // Another script's font may be taller.
            const int slack = tag.height - piece->height;
            canvas_.fill({x, y, piece->width, slack}, tag.background);
            canvas_.draw(*piece, x, y + slack);
            x += piece->width;
        }
    }

    void stroke(std::initializer_list<Stroke> strokes, const Pen &pen, Color color)
    {
        canvas_.blend(stencilOf(strokes, pen, canvas_.width(), canvas_.height()), color);
    }

    /// On whole pixels, which is sharper and quicker than strokes.
    void drawUpright(const Rect &box, int dash, Color color)
    {
        const auto [x, y, width, height] = box;
        const int across = std::min(lineWidth_, width);
        const int down = std::min(lineWidth_, height);
        const int run = dash > 0 ? dash : std::max(width, height);
        for (int start = 0; start < width; start += 2 * run) {
            for (const int row : {y, y + height - down})
                canvas_.fill({x + start, row, std::min(run, width - start), down}, color);
        }
        for (int start = 0; start < height; start += 2 * run) {
            for (const int column : {x, x + width - across})
                canvas_.fill({column, y + start, across, std::min(run, height - start)}, color);
        }
    }

    /// The visible part of a box, at least one pixel of it. An application may have put any
    /// numbers there.
    std::optional<Rect> place(const vision::Box &box) const
    {
        const auto width = float(canvas_.width());
        const auto height = float(canvas_.height());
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

    Canvas &canvas_;
    TagRenderer &tags_;
    int fontSize_;
    int lineWidth_;
};

} // namespace

bool worthDrawing(const vision::Results &results)
{
    const vision::Findings &findings = results.findings;
    return !results.objects.empty() || findings.mask || !findings.keypoints.empty() ||
           !captionsOf(findings).empty();
}

void annotate(Canvas &canvas, TagRenderer &tags, vision::Results results, Point origin)
{
    transform(results, canvas.fromStored()(vision::Affine{.x0 = origin.x, .y0 = origin.y}));
    const std::vector<Color> colors = colorsOf(results.objects);
    // The best objects come first, and end up on top.
    const auto forEachObject = [&](const auto &draw) {
        for (size_t i = colors.size(); i-- > 0;)
            draw(results.objects[i], colors[i]);
    };

    // In layers, so that no mask tints a line and no line crosses a tag.
    Annotator annotator(canvas, tags);
    annotator.drawMask(results.findings, kPalette[1]);
    forEachObject([&](const vision::Object &object, Color color) {
        annotator.drawMask(object.findings, color);
    });
    annotator.drawKeypoints(results.findings.keypoints, kPalette[0]);
    forEachObject([&](const vision::Object &object, Color color) {
        annotator.drawOutline(object, color);
        annotator.drawKeypoints(object.findings.keypoints, color);
    });
    forEachObject(
        [&](const vision::Object &object, Color color) { annotator.drawTag(object, color); });
    annotator.drawList(captionsOf(results.findings));
}

} // namespace onnxinfer::drawing
