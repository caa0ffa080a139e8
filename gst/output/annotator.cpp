#include "gst/output/annotator.h"

#include <algorithm>
#include <cmath>
#include <optional>

namespace onnxinfer::gst {
namespace {

using vision::Rect;

/// Neighbours differ in hue, and none is close to black, white or grey.
constexpr Color kPalette[] = {0x2ee66b, 0x1e6bff, 0xffc21a, 0xe8202a, 0x19d9e6, 0xa635e8, 0xff8a1f,
                              0xd4187f, 0xb8f02b, 0x007f86, 0xff9ecb, 0x5a3fe0, 0x9a5a14};
constexpr Color kFrameClassColor = 0x202020;
constexpr int kSmallestFont = 10;

Color colorOf(const vision::Classification &kind)
{
    return kPalette[unsigned(kind.classId) % std::size(kPalette)];
}

std::string caption(const vision::Classification &kind)
{
    const std::string name =
        kind.label.empty() ? fmt::format("class {}", kind.classId) : kind.label;
    return fmt::format("{} {:.0f}%", name, kind.score * 100);
}

std::string caption(const vision::Object &object)
{
    std::string text = caption(object.kind);
    for (const vision::Classification &kind : object.findings.classes)
        text += ", " + caption(kind);
    return text;
}

class Annotator {
public:
    Annotator(Canvas &canvas, TagRenderer &tags, vision::Point origin)
        : canvas_(canvas), tags_(tags), toCanvas_(canvas.fromStored()),
          fontSize_(std::max(kSmallestFont,
                             int(std::sqrt(double(canvas.width()) * canvas.height()) / 50))),
          lineWidth_((fontSize_ + 4) / 8)
    {
        const vision::Point shifted = toCanvas_(origin);
        toCanvas_.x0 = shifted.x;
        toCanvas_.y0 = shifted.y;
    }

    void drawShape(const vision::Object &object)
    {
        const Color color = colorOf(object.kind);
        if (const std::optional<Rect> box = place(object.box)) {
            const auto [x, y, width, height] = *box;
            const int across = std::min(lineWidth_, width);
            const int down = std::min(lineWidth_, height);
            canvas_.fill({x, y, width, down}, color);
            canvas_.fill({x, y + height - down, width, down}, color);
            canvas_.fill({x, y, across, height}, color);
            canvas_.fill({x + width - across, y, across, height}, color);
        }
        for (const vision::Keypoint &keypoint : object.findings.keypoints) {
            if (keypoint.score > 0)
                drawDot(toCanvas_(keypoint.position), color);
        }
    }

    /// Above the box, or inside it where the canvas ends.
    void drawTag(const vision::Object &object)
    {
        const std::optional<Rect> box = place(object.box);
        if (!box)
            return;
        const Image &tag = render(caption(object), colorOf(object.kind));
        const int x = std::min(box->x, canvas_.width() - tag.width);
        const int y = box->y >= tag.height ? box->y - tag.height
                                           : std::min(box->y, canvas_.height() - tag.height);
        canvas_.draw(tag, std::max(x, 0), std::max(y, 0));
    }

    /// Down the top left corner, as many as fit.
    void drawList(const std::vector<vision::Classification> &classes)
    {
        int y = 0;
        for (const vision::Classification &kind : classes) {
            const Image &tag = render(caption(kind), kFrameClassColor);
            if (y > 0 && y + tag.height > canvas_.height())
                break;
            canvas_.draw(tag, 0, y);
            y += tag.height;
        }
    }

private:
    const Image &render(const std::string &text, Color background)
    {
        return tags_.render(text, {background, fontSize_, canvas_.width()});
    }

    /// The visible part of a box, at least one pixel of it. An application may have put any
    /// numbers there.
    std::optional<Rect> place(const vision::Box &stored) const
    {
        const vision::Box box = toCanvas_(stored);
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

    void drawDot(vision::Point centre, Color color)
    {
        const bool visible = centre.x >= 0 && centre.x < float(canvas_.width()) && centre.y >= 0 &&
                             centre.y < float(canvas_.height());
        if (!visible)
            return;
        const int radius = lineWidth_ * 3 / 2;
        for (int dy = -radius; dy <= radius; ++dy) {
            const int reach = int(std::sqrt(radius * (radius + 1) - dy * dy));
            canvas_.fill({int(centre.x) - reach, int(centre.y) + dy, 2 * reach + 1, 1}, color);
        }
    }

    Canvas &canvas_;
    TagRenderer &tags_;
    vision::Affine toCanvas_;
    int fontSize_;
    int lineWidth_;
};

} // namespace

void annotate(Canvas &canvas, TagRenderer &tags, const vision::Results &results,
              vision::Point origin)
{
    // No line crosses a tag, and the best objects, which come first, end up on top.
    Annotator annotator(canvas, tags, origin);
    const auto &objects = results.objects;
    std::for_each(objects.rbegin(), objects.rend(),
                  [&](const vision::Object &object) { annotator.drawShape(object); });
    std::for_each(objects.rbegin(), objects.rend(),
                  [&](const vision::Object &object) { annotator.drawTag(object); });
    annotator.drawList(results.findings.classes);
}

} // namespace onnxinfer::gst
