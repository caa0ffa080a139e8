#include "engine/vision/track/lookout.h"

#include "engine/vision/results/overlap.h"

#include <algorithm>

namespace onnxinfer::vision {
namespace {

/// A box that overlaps a track's this much may be matched with it, so the verdict must be fresh.
constexpr float kClaimingOverlap = 0.25f;
/// Two objects cannot both rest in boxes that overlap this much.
constexpr float kOnePlaceOverlap = 0.7f;
/// A box is taken for a part of another if this share of it lies there, and it is not much smaller.
constexpr float kShareOfPart = 0.85f;
constexpr float kOverlapOfPart = 0.3f;

constexpr size_t kMostHaunts = 64;
constexpr double kHauntSeconds = 300;

} // namespace

void Lookout::inspectBeforeMatching()
{
    for (Track &track : tracks_) {
        if (track.needsEvidence() && (track.watch().isDueForInspection() || claimantOf(track)))
            inspect(track);
    }
}

void Lookout::lookAfterMatching()
{
    int places = 0;
    for (Track &track : tracks_) {
        PlaceWatch &watch = track.watch();
        if (track.needsEvidence() && watch.verdict() == PlaceWatch::Verdict::None)
            inspect(track);
        if (source_ && track.seemsAtRest() && ++places <= kMostPlaces && track.isJustReported() &&
            watch.isDueForRefresh())
            watch.refresh(pixels(), track.expected());
    }
}

const FramePixels *Lookout::pixels()
{
    if (!pixels_)
        pixels_ = source_ ? source_() : nullptr;
    return *pixels_;
}

const Object *Lookout::claimantOf(const Track &track) const
{
    const Object place = track.expected();
    const Object *claimant = nullptr;
    float best = kClaimingOverlap;
    for (const Object &object : results_.objects) {
        if (const float overlap = object.parentId ? 0 : overlapOf(place, object); overlap > best) {
            best = overlap;
            claimant = &object;
        }
    }
    return claimant;
}

void Lookout::inspect(Track &track)
{
    track.watch().inspect(pixels(), coversOf(track), claimantOf(track));
    track.weighEvidence(isSuperseded(track), settings_);
}

std::vector<Box> Lookout::coversOf(const Track &track) const
{
    const Object place = track.expected();
    const Box bounds = boundsOf(place);
    std::vector<Box> covers;
    const auto add = [&](const Object &object) {
        // One that fits the place may be the object itself, or its successor.
        if (sharedArea(bounds, boundsOf(object)) > 0 && overlapOf(place, object) < kOverlapInPlace)
            covers.push_back(boundsOf(object));
    };
    for (const Object &object : results_.objects) {
        if (!object.parentId)
            add(object);
    }
    // Their models may have skipped this frame.
    for (const Track &other : tracks_) {
        if (!other.isLost() && !other.isAtRest())
            add(other.expected());
    }
    return covers;
}

bool Lookout::isSuperseded(const Track &track) const
{
    const Object place = track.expected();
    const bool looksSame = track.watch().verdict() == PlaceWatch::Verdict::Same;
    return std::ranges::any_of(tracks_, [&](const Track &other) {
        const bool isOlder = other.id() < track.id();
        if (&other == &track || sharedArea(track.restingPlace(), other.restingPlace()) <= 0 ||
            !other.isAtRest() || !other.isConfirmed() || other.kind().stage != track.kind().stage ||
            (other.isLost() && !(isOlder && other.isHeld())))
            return false;
        const float overlap = overlapOf(place, other.expected());
        // One that was seen to arrive may only have stopped in front of it.
        if (!looksSame)
            return overlap >= kOverlapInPlace && !other.hasEverMoved();
        // The detector has given one object two boxes, and the pixels would bear both out for ever.
        return overlap >= kOnePlaceOverlap ||
               (isOlder && overlap >= kOverlapOfPart && isSameClass(track.kind(), other.kind()) &&
                std::max(shareInside(place, other.expected()),
                         shareInside(other.expected(), place)) >= kShareOfPart);
    });
}

void Haunts::note(const Track &ended, double time)
{
    if (haunts_.size() == kMostHaunts)
        haunts_.pop_front();
    haunts_.push_back({ended.expected(), time});
    haunts_.back().object.box = ended.restingPlace();
    haunts_.back().object.kind = ended.kind();
}

bool Haunts::has(const Object &object, double time) const
{
    return std::ranges::any_of(haunts_, [&](const Haunt &haunt) {
        return time - haunt.time <= kHauntSeconds && isSameClass(haunt.object.kind, object.kind) &&
               overlapOf(haunt.object, object) >= kOnePlaceOverlap;
    });
}

} // namespace onnxinfer::vision
