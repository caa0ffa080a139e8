#include "engine/vision/decoders/landing.h"

#include "engine/base/error.h"

#include <cmath>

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
    if (!findings.keypoints.empty())
        into->keypoints = std::move(findings.keypoints);
    if (findings.text)
        std::tie(into->text, into->textScore) = std::tie(findings.text, findings.textScore);
    if (!findings.embedding.empty())
        into->embedding = std::move(findings.embedding);
    into->values.insert(into->values.end(), findings.values.begin(), findings.values.end());
    if (findings.mask)
        into->mask = std::move(findings.mask);
}

} // namespace onnxinfer::vision
