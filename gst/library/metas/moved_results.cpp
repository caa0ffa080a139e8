#include "gst/library/metas/moved_results.h"

#include <algorithm>
#include <utility>

namespace onnxinfer::gst {
namespace {

template <typename Visit>
void forEachObject(vision::Results &results, Visit visit)
{
    for (auto *objects : {&results.objects, &results.candidates, &results.withheld})
        std::ranges::for_each(*objects, visit);
}

template <typename T>
void moveOnto(std::vector<T> &list, std::vector<T> &more)
{
    std::ranges::move(std::exchange(more, {}), std::back_inserter(list));
}

void limitMasks(vision::Findings &findings, const vision::Rect &shown)
{
    if (findings.mask) {
        findings.mask->limit = clip(findings.mask->limit, shown);
        if (findings.mask->limit.w <= 0 || findings.mask->limit.h <= 0)
            findings.mask.reset();
    }
    for (vision::Findings &earlier : findings.earlier)
        limitMasks(earlier, shown);
}

vision::Orientation orientationAfter(vision::Orientation before, const vision::Affine &affine)
{
    const auto signs = [](const vision::Affine &of) {
        return std::array{of.xx <=> 0, of.xy <=> 0, of.yx <=> 0, of.yy <=> 0};
    };
    const auto wanted = signs(affine(fromUprightFractions(before, 1, 1)));
    for (int i = 0; i <= int(vision::Orientation::FlipAntiDiagonal); ++i) {
        if (signs(fromUprightFractions(vision::Orientation(i), 1, 1)) == wanted)
            return vision::Orientation(i);
    }
    return before;
}

} // namespace

void follow(vision::Results &results, const vision::Rect &picture, const PictureMove &move)
{
    transform(results, move.affine(vision::Affine{.x0 = float(picture.x), .y0 = float(picture.y)}));
    // Whoever turns or mirrors a picture that was upright wants it shown so, with legible labels.
    if (results.orientation && results.orientation != vision::Orientation::Identity)
        results.orientation = orientationAfter(*results.orientation, move.affine);
    if (!move.cuts)
        return;
    crop(results, move.shown);
    transform(results, {.x0 = float(move.shown.x), .y0 = float(move.shown.y)});
    limitMasks(results.findings, move.shown);
    forEachObject(results,
                  [&](vision::Object &object) { limitMasks(object.findings, move.shown); });
}

int join(vision::Results &results, vision::Results added)
{
    const int firstId = nextId(results);
    const auto shift = [first = int(results.stages.size())](vision::Classification &kind) {
        if (kind.stage >= 0)
            kind.stage += first;
    };
    forEachObject(added, [&](vision::Object &object) {
        object.id += firstId;
        if (object.parentId)
            *object.parentId += firstId;
        shift(object.kind);
        std::ranges::for_each(object.findings.classes, shift);
    });
    std::ranges::for_each(added.findings.classes, shift);
    for (vision::Stage &stage : added.stages) {
        for (int &id : stage.sawObjects)
            id += firstId;
    }

    moveOnto(results.objects, added.objects);
    moveOnto(results.candidates, added.candidates);
    moveOnto(results.withheld, added.withheld);
    moveOnto(results.stages, added.stages);
    moveOnto(results.events, added.events);
    moveOnto(results.rules, added.rules);
    vision::Findings &ours = results.findings;
    vision::Findings &theirs = added.findings;
    moveOnto(ours.classes, theirs.classes);
    moveOnto(ours.skipped, theirs.skipped);
    moveOnto(ours.earlier, theirs.earlier);
    if (theirs.mask || theirs.text || !theirs.keypoints.empty() || !theirs.embedding.empty())
        ours.earlier.push_back(std::move(theirs));

    results.inferred &= added.inferred;
    if (results.orientation != added.orientation)
        results.orientation.reset();
    results.liveTracks.reset();
    forEachObject(results, [](vision::Object &object) { object.trackId.reset(); });
    return firstId;
}

} // namespace onnxinfer::gst
