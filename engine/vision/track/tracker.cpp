#include "engine/vision/track/tracker.h"

#include "engine/vision/track/association.h"
#include "engine/vision/track/box_index.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

namespace onnxinfer::vision {
namespace {

/// In a crowd, the boxes most like a track's among which it may have a double.
constexpr size_t kDoublesConsidered = 8;

std::vector<Sighting> sightingsIn(std::vector<Object> &objects, const Rect &frame)
{
    std::vector<Sighting> sightings;
    std::map<int, size_t> sightingOf;
    // A cascade appends what it finds, so parents come before their children.
    for (Object &object : objects) {
        if (!object.parentId) {
            sightingOf[object.id] = sightings.size();
            sightings.emplace_back(object, frame);
        } else if (const auto parent = sightingOf.find(*object.parentId);
                   parent != sightingOf.end()) {
            sightings[parent->second].descendants.push_back(&object);
            sightingOf[object.id] = parent->second;
        }
    }
    return sightings;
}

} // namespace

void Tracker::update(Results &results, int width, int height, double seconds,
                     const TrackerSettings &settings)
{
    // Those of an earlier tracker.
    std::erase_if(results.objects, [](const Object &object) { return object.predicted; });

    advance({0, 0, width, height}, seconds);
    std::erase_if(tracks_, [&](const Track &track) {
        return track.expired(frame_, settings.maxLostSeconds);
    });
    observe(results, settings.confidentScore);
    if (!settings.predict)
        return;

    int nextObjectId = 0;
    for (const Object &object : results.objects)
        nextObjectId = std::max(nextObjectId, object.id + 1);
    for (const Track &track : tracks_) {
        if (track.awaited())
            track.predict(frame_, nextObjectId, results.objects);
    }
}

void Tracker::advance(const Rect &frame, double seconds)
{
    for (Track &track : tracks_) {
        if (frame != frame_) {
            track.scale(float(frame.width) / float(frame_.width),
                        float(frame.height) / float(frame_.height));
        }
        track.advance(seconds);
    }
    frame_ = frame;
}

void Tracker::observe(Results &results, double confidentScore)
{
    const std::vector<Sighting> sightings = sightingsIn(results.objects, frame_);
    std::set<int> stagesWithObjects;
    for (const Sighting &sighting : sightings) {
        stagesWithObjects.insert(sighting.object->kind.stage);
        sighting.object->trackId.reset();
    }
    const auto hasLooked = [&](int stage) {
        // A detector that is not ours leaves no note.
        return stage >= 0 && stage < std::ssize(results.stages)
                   ? results.stages[stage].sawWholeFrame
                   : stagesWithObjects.contains(stage) || results.inferred;
    };
    std::vector<int> sought;
    for (int i = 0; i < std::ssize(tracks_); ++i) {
        if (hasLooked(tracks_[i].kind().stage))
            sought.push_back(i);
    }

    if (sought.empty() && sightings.empty())
        return;

    for (size_t i = 1; i < sightings.size(); ++i) {
        if (const auto distance = sightings[i].appearance.distanceTo(sightings[i - 1].appearance))
            likeness_.learnDifferent(*distance);
    }
    const auto [matches, work] = associate(tracks_, sought, sightings, likeness_, confidentScore);
    pairsWeighed_ += work;
    for (const int i : sought) {
        if (matches[i])
            tracks_[i].follow(*matches[i], likeness_);
        else
            tracks_[i].miss();
    }
    for (const Sighting &sighting : sightings) {
        if (!sighting.object->trackId)
            tracks_.emplace_back(nextId_++, sighting);
    }
    markDuplicates();
}

/// Suppression works within each class, so a detector that wavers between car and truck reports
/// both at times. When one of the two goes again, the older id must be the one that stays.
void Tracker::markDuplicates()
{
    std::vector<Track *> found;
    std::vector<const Object *> objects;
    for (Track &track : tracks_) {
        if (!track.lost()) {
            found.push_back(&track);
            objects.push_back(&track.lastSeen());
        }
    }
    std::optional<BoxIndex> crowd;
    if (found.size() * found.size() > kMostPairsWeighed)
        crowd.emplace(objects);

    std::vector<int> others(found.size());
    std::iota(others.begin(), others.end(), 0);
    for (int i = 0; i < std::ssize(found); ++i) {
        if (crowd)
            others = crowd->mostLike(*objects[i], HUGE_VAL, kDoublesConsidered);
        const std::span older(others.begin(), std::ranges::lower_bound(others, i));
        pairsWeighed_ += older.size();
        found[i]->duplicate = std::ranges::any_of(
            older, [&](int other) { return found[i]->coincidesWith(*found[other]); });
    }
}

} // namespace onnxinfer::vision
