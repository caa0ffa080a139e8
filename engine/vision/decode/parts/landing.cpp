#include "engine/vision/decode/parts/landing.h"

#include "engine/base/error.h"

#include <cmath>
#include <utility>

namespace onnxinfer::vision {
namespace {

/// For findings that have been moved to the frame.
void tidy(Findings &findings, const Rect &region)
{
    // A point's index is its meaning, so a broken one keeps its place, with no score.
    for (Keypoint &keypoint : findings.keypoints) {
        if (!std::isfinite(keypoint.position.x + keypoint.position.y + keypoint.score))
            keypoint = {};
    }
    if (findings.mask)
        findings.mask->limit = clip(findings.mask->limit, region);
}

} // namespace

bool hasArea(const Box &box)
{
    // A sum is finite only if all its terms are.
    return box.w > 0 && box.h > 0 && std::isfinite(box.x + box.y + box.w + box.h);
}

bool land(Object &object, const Mapping &mapping)
{
    transform(object, mapping.toFrame);
    tidy(object.findings, mapping.region);
    return clip(object, mapping.region);
}

void land(Findings findings, const Mapping &mapping, std::optional<int> parentId, Results &results)
{
    Findings *into = findingsOf(results, parentId);
    require(into != nullptr, "a crop was taken from object {}, which is no longer on the frame",
            parentId.value_or(0));
    transform(findings, mapping.toFrame);
    tidy(findings, mapping.region);

    into->classes.insert(into->classes.end(), findings.classes.begin(), findings.classes.end());
    into->values.insert(into->values.end(), findings.values.begin(), findings.values.end());
    Findings displaced;
    if (!findings.keypoints.empty())
        displaced.keypoints = std::exchange(into->keypoints, std::move(findings.keypoints));
    if (findings.text) {
        displaced.text = std::exchange(into->text, std::move(findings.text));
        displaced.textScore = std::exchange(into->textScore, findings.textScore);
    }
    if (!findings.embedding.empty())
        displaced.embedding = std::exchange(into->embedding, std::move(findings.embedding));
    if (findings.mask) {
        findings.mask->isFromCascade = parentId.has_value();
        displaced.mask = std::exchange(into->mask, std::move(findings.mask));
    }
    if (!displaced.keypoints.empty() || displaced.text || !displaced.embedding.empty() ||
        displaced.mask)
        into->earlier.push_back(std::move(displaced));
}

} // namespace onnxinfer::vision
