#include "engine/vision/tracking/tracker.h"

#include "engine/vision/tracking/assignment.h"

#include <algorithm>
#include <map>
#include <set>

namespace onnxinfer::vision {
namespace {

/// Bounds the assignment's work where a great many boxes lie on one another.
constexpr size_t kMostOffersPerTrack = 32;
/// A track waits for the second round if a weak detection suits it better by this much.
constexpr float kDecisiveAffinity = 3;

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
    const std::vector<const Sighting *> matches = associate(sought, sightings, confidentScore);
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

std::vector<const Sighting *> Tracker::associate(std::span<const int> sought,
                                                 std::span<const Sighting> sightings,
                                                 double confidentScore) const
{
    std::vector<Pairing> confident, weak, duplicates;
    std::vector<Pairing> offers;
    for (const int row : sought) {
        offers.clear();
        for (int column = 0; column < std::ssize(sightings); ++column) {
            if (const float gain = tracks_[row].affinity(sightings[column], likeness_); gain > 0)
                offers.push_back({row, column, gain});
        }
        std::ranges::sort(offers, std::greater(), &Pairing::gain);
        offers.resize(std::min(offers.size(), kMostOffersPerTrack));

        float bestWeak = 0;
        for (const Pairing &offer : offers) {
            const bool isWeak = sightings[offer.column].object->kind.score < confidentScore;
            if (isWeak)
                bestWeak = std::max(bestWeak, offer.gain);
            if (tracks_[row].duplicate)
                duplicates.push_back(offer);
            else if (isWeak || offer.gain + kDecisiveAffinity < bestWeak)
                weak.push_back(offer);
            else
                confident.push_back(offer);
        }
    }

    std::vector<const Sighting *> matches(tracks_.size());
    std::vector<bool> taken(sightings.size());
    for (std::vector<Pairing> *round : {&confident, &weak, &duplicates}) {
        std::erase_if(*round, [&](const Pairing &offer) {
            return matches[offer.row] || taken[offer.column];
        });
        for (const Pairing &pairing : bestPairings(*round)) {
            matches[pairing.row] = &sightings[pairing.column];
            taken[pairing.column] = true;
        }
    }
    return matches;
}

/// Suppression works within each class, so a detector that wavers between car and truck reports
/// both at times. When one of the two goes again, the older id must be the one that stays.
void Tracker::markDuplicates()
{
    for (auto track = tracks_.begin(); track != tracks_.end(); ++track) {
        if (!track->lost()) {
            track->duplicate = std::any_of(tracks_.begin(), track, [&](const Track &older) {
                return track->coincidesWith(older);
            });
        }
    }
}

} // namespace onnxinfer::vision
