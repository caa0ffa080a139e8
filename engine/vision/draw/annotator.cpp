#include "engine/vision/draw/annotator.h"

#include "engine/vision/draw/caption.h"
#include "engine/vision/draw/object_painter.h"

#include <algorithm>
#include <cmath>
#include <optional>
#include <unordered_map>

namespace onnxinfer::drawing {

/// An object, with what follows from its kin.
struct Figure {
    const vision::Object *object = nullptr;
    const Figure *parent = nullptr;
    /// Its own, or that of an object that it lies inside.
    std::optional<int64_t> track;
    /// By that track, or else by class.
    Color color = 0;
    std::optional<vision::Rect> bounds;
};

namespace {

using vision::Point;
using vision::Rect;

/// Neighbours differ in hue, and none is close to black, white or grey.
constexpr Color kPalette[] = {0x2ee66b, 0x1e6bff, 0xffc21a, 0xe8202a, 0x19d9e6, 0xa635e8, 0xff8a1f,
                              0xd4187f, 0xb8f02b, 0x007f86, 0xff9ecb, 0x5a3fe0, 0x9a5a14};
constexpr Color kFrameTagColor = 0x202020;
constexpr int kSmallestFont = 10;
constexpr double kLitSeconds = 0.5;

int fittingFont(const Canvas &canvas)
{
    return std::max(kSmallestFont, int(std::sqrt(double(canvas.width()) * canvas.height()) / 50));
}

std::vector<Figure> figuresOf(const std::vector<vision::Object> &objects, const Canvas &canvas)
{
    std::vector<Figure> figures(objects.size());
    std::unordered_map<int, const Figure *> byId;
    for (size_t i = 0; i < objects.size(); ++i) {
        const vision::Object &object = objects[i];
        const auto known = object.parentId ? byId.find(*object.parentId) : byId.end();
        const Figure *parent = known != byId.end() ? known->second : nullptr;
        const std::optional<int64_t> track =
            object.trackId || !parent ? object.trackId : parent->track;
        const uint64_t index = track ? uint64_t(*track) - 1 : unsigned(object.kind.classId);
        figures[i] = {&object, parent, track, kPalette[index % std::size(kPalette)],
                      visiblePart(boundsOf(object), canvas)};
        byId[object.id] = &figures[i];
    }
    return figures;
}

std::vector<TagOwner> ownersOf(const std::vector<const Figure *> &figures)
{
    std::vector<TagOwner> owners;
    std::unordered_map<int64_t, int> objectsOfTrack;
    for (const Figure *figure : figures) {
        TagOwner &owner = owners.emplace_back(TagOwner{figure->bounds.value_or(Rect{})});
        if (const vision::Object &object = *figure->object; object.angle)
            owner.corners = turnedCorners(object.box, *object.angle);
        if (figure->parent && !figure->parent->object->angle)
            owner.parentBox = figure->parent->bounds;
        if (const std::optional<int64_t> track = figure->track)
            owner.identity = {*track, objectsOfTrack[*track]++};
    }
    return owners;
}

} // namespace

/// The drawing of one frame, whose results are in the canvas's pixels.
class Annotator::Pass {
public:
    Pass(Annotator &annotator, Canvas &canvas, const vision::Results &results)
        : annotator_(annotator), canvas_(canvas), results_(results),
          figures_(figuresOf(results.objects, canvas)), lineWidth_((fittingFont(canvas) + 4) / 8),
          objects_(canvas, lineWidth_)
    {
    }

    /// In layers, so that nothing tints a line and no line crosses a tag. `fromFractions` leads
    /// from fractions of the stored picture to the canvas.
    void draw(const AnnotatorSettings &settings, const vision::Affine &fromFractions)
    {
        const LitRules lit = annotator_.litRules();
        RulePainter rules(canvas_, annotator_.text_, lineWidth_, results_.rules, lit);
        rules.drawTints();
        drawMasks();
        rules.drawLines();
        if (settings.trails)
            drawTrails(fromFractions);
        drawShapes();

        std::vector<Rect> taken = drawList();
        rules.drawLabels(taken);
        if (settings.tags)
            drawTags(taken, settings.textSize);
    }

private:
    /// The best objects come first, and end up on top.
    template <typename Draw>
    void forEachObject(Draw draw) const
    {
        std::for_each(figures_.rbegin(), figures_.rend(),
                      [&](const Figure &figure) { draw(*figure.object, figure.color); });
    }

    void drawMasks()
    {
        objects_.drawMask(results_.findings, kPalette[1]);
        forEachObject([&](const vision::Object &object, Color color) {
            objects_.drawMask(object.findings, color);
        });
    }

    void drawTrails(const vision::Affine &fromFractions)
    {
        forEachObject([&](const vision::Object &object, Color color) {
            if (!object.trackId)
                return;
            const vision::Box box = boundsOf(object);
            const Point feet{box.x + box.w / 2, box.y + box.h};
            canvas_.stroke(
                annotator_.trails_.extend(*object.trackId, feet, annotator_.now_, fromFractions),
                {float(objects_.lineWidthFor(box)) + 0.5f}, color);
        });
    }

    void drawShapes()
    {
        objects_.drawKeypoints(results_.findings.keypoints, kPalette[0]);
        forEachObject([&](const vision::Object &object, Color color) {
            objects_.drawOutline(object, color);
            objects_.drawKeypoints(object.findings.keypoints, color);
        });
    }

    /// Down the top left corner, as many as fit. Returns their places.
    std::vector<Rect> drawList()
    {
        std::vector<Rect> areas;
        int y = 0;
        for (const Caption &line : captionsOf(results_.findings)) {
            const TagSize size = annotator_.text_.measure(line);
            if (y > 0 && y + size.height > canvas_.height())
                break;
            areas.push_back({0, y, size.width, size.height});
            annotator_.text_.draw(canvas_, line, areas.back(), kFrameTagColor);
            y += size.height;
        }
        return areas;
    }

    void drawTags(const std::vector<Rect> &reserved, std::optional<int> textSize)
    {
        std::vector<const Figure *> tagged;
        for (const bool tentative : {false, true}) {
            for (const Figure &figure : figures_) {
                if (figure.bounds && figure.object->tentative == tentative)
                    tagged.push_back(&figure);
            }
        }
        if (tagged.empty())
            return;

        const std::vector<TagOwner> owners = ownersOf(tagged);
        TagRenderer &text = annotator_.tagText_;
        text.setFont(
            textSize ? *textSize
                     : annotator_.tagFont_.sizeFor(owners, fittingFont(canvas_), annotator_.now_),
            canvas_.width());
        const auto measure = [&](size_t owner, Wording wording) {
            return text.measure(captionOf(*tagged[owner]->object, wording));
        };
        for (const PlacedTag &tag :
             annotator_.layout_.place({canvas_.width(), canvas_.height(), text.fontSize(),
                                       annotator_.now_, owners, reserved, measure})) {
            const Figure &figure = *tagged[tag.owner];
            text.draw(canvas_, captionOf(*figure.object, tag.wording), tag.area, figure.color);
        }
    }

    Annotator &annotator_;
    Canvas &canvas_;
    const vision::Results &results_;
    std::vector<Figure> figures_;
    int lineWidth_;
    ObjectPainter objects_;
};

bool worthDrawing(const vision::Results &results)
{
    const vision::Findings &findings = results.findings;
    return !results.objects.empty() || !results.rules.empty() || findings.mask ||
           !findings.keypoints.empty() || !captionsOf(findings).empty();
}

void Annotator::advance(const vision::Results &results, double seconds)
{
    now_ += seconds;
    trails_.expire(now_, results.liveTracks);
    std::erase_if(litUntil_, [&](const auto &entry) { return entry.second <= now_; });
    for (const vision::Event &event : results.events) {
        if (!event.rule.empty())
            litUntil_[{event.rule, event.direction}] = now_ + kLitSeconds;
    }
}

void Annotator::forget()
{
    tagFont_ = {};
    layout_.forget();
    trails_.forget();
    litUntil_.clear();
}

void Annotator::draw(Canvas &canvas, vision::Results results, const Rect &picture,
                     const AnnotatorSettings &settings)
{
    const vision::Affine fromPicture =
        canvas.fromStored()(vision::Affine{.x0 = float(picture.x), .y0 = float(picture.y)});
    transform(results, fromPicture);
    text_.setFont(settings.textSize.value_or(fittingFont(canvas)), canvas.width());
    Pass(*this, canvas, results)
        .draw(settings,
              fromPicture(vision::Affine{.xx = float(picture.width), .yy = float(picture.height)}));
}

LitRules Annotator::litRules() const
{
    LitRules lit;
    for (const auto &entry : litUntil_)
        lit.insert(entry.first);
    return lit;
}

} // namespace onnxinfer::drawing
