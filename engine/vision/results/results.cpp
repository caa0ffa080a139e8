#include "engine/vision/results/results.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace onnxinfer::vision {

void endStage(Results &results, Stage stage)
{
    const auto claim = [&](Classification &kind) {
        if (kind.stage < 0 && kind.model == stage.model)
            kind.stage = int(results.stages.size());
    };
    std::ranges::for_each(results.findings.classes, claim);
    for (Object &object : results.objects) {
        claim(object.kind);
        std::ranges::for_each(object.findings.classes, claim);
    }
    for (Object &candidate : results.candidates)
        claim(candidate.kind);
    results.stages.push_back(std::move(stage));
}

int nextId(const Results &results)
{
    int id = 0;
    for (const auto *objects : {&results.objects, &results.withheld}) {
        for (const Object &object : *objects)
            id = std::max(id, object.id + 1);
    }
    return id;
}

bool hasEnded(const Results &results, int64_t trackId)
{
    return results.liveTracks && !std::ranges::binary_search(*results.liveTracks, trackId);
}

void withhold(Results &results, std::set<int> ids)
{
    if (ids.empty())
        return;
    // A parent comes before its children.
    for (Object &object : std::exchange(results.objects, {})) {
        if (object.parentId && ids.contains(*object.parentId))
            ids.insert(object.id);
        (ids.contains(object.id) ? results.withheld : results.objects).push_back(std::move(object));
    }
}

Findings *findingsOf(Results &results, std::optional<int> objectId)
{
    if (!objectId)
        return &results.findings;
    const auto object = std::ranges::find(results.objects, *objectId, &Object::id);
    return object == results.objects.end() ? nullptr : &object->findings;
}

Box boundsOf(const Object &object)
{
    if (!object.angle)
        return object.box;
    const Box &box = object.box;
    const float cosine = std::cos(*object.angle);
    const float sine = std::sin(*object.angle);
    const Affine turn{cosine, -sine, box.x + box.w / 2, sine, cosine, box.y + box.h / 2};
    return turn(Box{-box.w / 2, -box.h / 2, box.w, box.h});
}

void transform(Findings &findings, const Affine &affine)
{
    for (Keypoint &keypoint : findings.keypoints)
        keypoint.position = affine(keypoint.position);
    if (findings.mask) {
        findings.mask->toFrame = affine(findings.mask->toFrame);
        findings.mask->limit = affine(findings.mask->limit);
    }
    for (Findings &earlier : findings.earlier)
        transform(earlier, affine);
}

void transform(Object &object, const Affine &affine)
{
    transform(object.findings, affine);
    Box &box = object.box;
    if (!object.angle) {
        box = affine(box);
        return;
    }
    const Affine linear{affine.xx, affine.xy, 0, affine.yx, affine.yy, 0};
    const Point along = linear(Point{std::cos(*object.angle), std::sin(*object.angle)});
    const Point across = linear(Point{-std::sin(*object.angle), std::cos(*object.angle)});
    const Point centre = affine(Point{box.x + box.w / 2, box.y + box.h / 2});
    const float width = box.w * std::hypot(along.x, along.y);
    const float height = box.h * std::hypot(across.x, across.y);
    box = {centre.x - width / 2, centre.y - height / 2, width, height};
    object.angle = std::atan2(along.y, along.x);
}

void transform(Results &results, const Affine &affine)
{
    transform(results.findings, affine);
    for (auto *objects : {&results.objects, &results.candidates, &results.withheld}) {
        for (Object &object : *objects)
            transform(object, affine);
    }
    for (Stage &stage : results.stages) {
        for (Box &tile : stage.sawTiles)
            tile = affine(tile);
    }
    for (RuleCounts &counts : results.rules)
        counts.toFrame = affine(counts.toFrame);
}

bool clip(Object &object, const Rect &region)
{
    const Box inside = clip(boundsOf(object), region);
    if (!object.angle)
        object.box = inside;
    // A sum is finite only if all its terms are.
    return inside.w > 0 && inside.h > 0 &&
           std::isfinite(object.box.x + object.box.y + object.box.w + object.box.h);
}

void crop(Results &results, const Rect &part)
{
    transform(results, {.x0 = -float(part.x), .y0 = -float(part.y)});
    for (auto *objects : {&results.objects, &results.candidates, &results.withheld}) {
        for (Object &object : std::exchange(*objects, {})) {
            if (clip(object, {0, 0, part.width, part.height}))
                objects->push_back(std::move(object));
        }
    }
}

} // namespace onnxinfer::vision
