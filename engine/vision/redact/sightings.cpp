#include "engine/vision/redact/sightings.h"

#include "engine/vision/redact/labels.h"
#include "engine/vision/redact/traces.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace onnxinfer::redaction {
namespace {

using vision::Box;
using vision::Mask;
using vision::Object;
using vision::Results;

/// In pixels. Further out, floats are too coarse to say where an edge crosses the picture.
constexpr float kFarthest = 1e6f;
/// More are merged into the last, so that each parent's memory is bounded.
constexpr size_t kMostContents = 16;

bool areModerate(std::initializer_list<float> numbers)
{
    return std::ranges::all_of(numbers, [](float number) { return std::abs(number) < kFarthest; });
}

bool isPlace(const Box &box)
{
    return areModerate({box.x, box.y, box.w, box.h}) && box.w >= 0 && box.h >= 0;
}

/// The bounds of the cells that belong to it. Nothing if none do, or if it is damaged.
std::optional<Box> extentOf(const Mask &mask)
{
    const vision::Affine &to = mask.toFrame;
    if (mask.width <= 0 || mask.height <= 0 || !mask.values ||
        mask.values->size() != size_t(mask.width) * mask.height || !isPlace(mask.limit) ||
        !areModerate({to.xx, to.xy, to.x0, to.yx, to.yy, to.y0}))
        return std::nullopt;
    const auto belongs = [&](float value) { return value > mask.threshold; };
    ptrdiff_t left = mask.width, right = 0;
    int top = mask.height, bottom = 0;
    for (int row = 0; row < mask.height; ++row) {
        const std::span cells(&(*mask.values)[size_t(row) * mask.width], mask.width);
        const auto first = std::ranges::find_if(cells, belongs);
        if (first == cells.end())
            continue;
        left = std::min(left, first - cells.begin());
        right = std::max(right, cells.rend() - std::find_if(cells.rbegin(), cells.rend(), belongs));
        top = std::min(top, row);
        bottom = row + 1;
    }
    const Box extent = to(Box{float(left), float(top), float(right - left), float(bottom - top)});
    return bottom > 0 && isPlace(extent) && sharedArea(extent, mask.limit) > 0
               ? std::optional(extent)
               : std::nullopt;
}

/// A semantic model's mask of the frame only repeats those of its objects.
bool repeatsObjects(const Results &results)
{
    const auto isSemantic = [&](const Object &object) {
        return object.findings.mask &&
               std::ranges::any_of(results.findings.classes, [&](const auto &kind) {
                   return kind.sharesStageWith(object.kind);
               });
    };
    return std::ranges::any_of(results.objects, isSemantic) ||
           std::ranges::any_of(results.withheld, isSemantic);
}

std::vector<Object> mattesIn(const Results &results)
{
    std::vector<Mask> masks;
    for (const vision::Findings &earlier : results.findings.earlier) {
        if (earlier.mask)
            masks.push_back(*earlier.mask);
    }
    if (results.findings.mask && (!masks.empty() || !repeatsObjects(results)))
        masks.push_back(*results.findings.mask);
    std::vector<Object> mattes;
    for (Mask &mask : masks) {
        if (const auto extent = extentOf(mask))
            mattes.push_back({.box = *extent, .findings = {.mask = std::move(mask)}});
    }
    return mattes;
}

void addContents(Sighting &parent, const Object &child)
{
    const Box bounds = boundsOf(parent.object);
    const vision::Affine fromFractions{std::max(bounds.w, 1.0f), 0,       bounds.x, 0,
                                       std::max(bounds.h, 1.0f), bounds.y};
    const Box part = fromFractions.inverse()(boundsOf(child));
    if (parent.contents.size() < kMostContents)
        parent.contents.push_back(part);
    else
        parent.contents.back() = around(parent.contents.back(), part);
}

/// Nothing unless a needed cascade is to look inside it.
std::optional<Sighting> asParent(const Object &object, const Results &results,
                                 const std::vector<bool> &needed)
{
    std::optional<Sighting> parent;
    for (int i = std::max(object.kind.stage + 1, 0); i < std::ssize(needed); ++i) {
        const vision::Stage &stage = results.stages[i];
        if (!needed[i])
            continue;
        const bool isSkipped = std::ranges::count(object.findings.skipped, stage.model) > 0;
        if (!isSkipped && !(stage.regionLabels && isMeant(*stage.regionLabels, object.kind.label)))
            continue;
        if (!parent)
            parent = {.isMeant = false, .isSearched = true};
        parent->isSearched &= std::ranges::binary_search(stage.sawObjects, object.id);
        parent->isSkipped |= isSkipped;
    }
    return parent;
}

class Collector {
public:
    Collector(const Results &results, const std::vector<bool> &needed,
              const RedactSettings &settings)
        : results_(results), needed_(needed), settings_(settings)
    {
    }

    void addObject(const Object &object)
    {
        auto sighting = sightingOf(object);
        if (!sighting)
            return;
        if (object.predicted) {
            if (object.fromCandidate)
                found_.weak.push_back(*sighting);
            found_.predicted.push_back(std::move(*sighting));
            return;
        }
        if (const auto parent = object.parentId ? parents_.find(*object.parentId) : parents_.end();
            parent != parents_.end())
            addContents(found_.reported[parent->second], object);
        if (!sighting->isMeant)
            parents_[object.id] = found_.reported.size();
        found_.reported.push_back(std::move(*sighting));
    }

    void addCandidate(const Object &candidate)
    {
        if (auto sighting = isPlace(candidate.box) ? sightingOf(candidate) : std::nullopt) {
            // It has no id for a stage to have seen.
            sighting->isSearched = false;
            found_.weak.push_back(std::move(*sighting));
        }
    }

    Sightings take() { return std::move(found_); }

private:
    bool isReliable(const Mask &mask, const Object &object) const
    {
        const bool hasNewerBox = mask.isRecalled && (!object.predicted || object.fromCandidate);
        return !hasNewerBox &&
               (!mask.isFromCascade || settings_.invert || settings_.trustsCascades);
    }

    std::optional<Sighting> sightingOf(const Object &object)
    {
        std::optional<Sighting> sighting;
        if (isMeant(settings_.labels, object.kind.label))
            sighting.emplace();
        else if (!settings_.invert)
            sighting = asParent(object, results_, needed_);
        if (!sighting)
            return std::nullopt;
        if (!isPlace(object.box) || !areModerate({object.angle.value_or(0)})) {
            found_.hasUnplaced = true;
            return std::nullopt;
        }
        sighting->object = {.kind = object.kind,
                            .box = object.box,
                            .angle = object.angle,
                            .trackId = object.trackId};
        const std::optional<Mask> &mask = object.findings.mask;
        if (mask && sighting->isMeant && settings_.usesMasks) {
            if (isReliable(*mask, object) && extentOf(*mask))
                sighting->object.findings.mask = mask;
            else if (settings_.invert)
                return std::nullopt;
        }
        return sighting;
    }

    const Results &results_;
    const std::vector<bool> &needed_;
    const RedactSettings &settings_;
    Sightings found_;
    /// By id, their places among the reported.
    std::map<int, size_t> parents_;
};

} // namespace

Sightings sightingsIn(const Results &results, const std::vector<bool> &needed,
                      const RedactSettings &settings)
{
    Collector collector(results, needed, settings);
    for (const Object &object : results.objects) {
        if (!settings.invert || !(object.predicted || object.tentative))
            collector.addObject(object);
    }
    if (settings.labels.empty()) {
        for (const Object &matte : mattesIn(results))
            collector.addObject(matte);
    }
    if (!settings.invert) {
        for (const Object &object : results.withheld)
            collector.addObject(object);
        for (const Object &candidate : results.candidates)
            collector.addCandidate(candidate);
    }
    return collector.take();
}

} // namespace onnxinfer::redaction
