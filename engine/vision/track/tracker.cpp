#include "engine/vision/track/tracker.h"

#include "engine/vision/results/overlap.h"
#include "engine/vision/track/association.h"
#include "engine/vision/track/box_index.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

namespace onnxinfer::vision {
namespace {

/// In a crowd, how many of the boxes most like one are taken for its neighbours.
constexpr size_t kNeighboursConsidered = 8;

/// Two labels on boxes that overlap this much are of one object, unless they came there apart...
constexpr double kTwinOverlap = 0.7;
/// ...and with this much they always are.
constexpr double kSameBoxOverlap = 0.9;
constexpr size_t kMostTracksSearched = 256;

/// A candidate that overlaps an object this much is only an echo of it.
constexpr double kOverlapOfEcho = 0.6;
constexpr double kCoveredShare = 0.5;
/// Where tiles take turns, how many times max-lost-ms a track waits for its own.
constexpr double kPatienceForTile = 5;
/// Frames are missing if the time between two is this many times the longest of late...
constexpr double kStepsInGap = 4;
/// ...of which each frame keeps this share.
constexpr double kStepKept = 0.8;
/// A move of the camera is taken to go on, as if it had built up over this time.
constexpr double kPanSeconds = 0.28;

/// The sightings that may overlap a box.
class Neighbourhood {
public:
    Neighbourhood(std::span<const Sighting> sightings, size_t &pairsWeighed)
        : sightings_(sightings), near_(sightings.size()), pairsWeighed_(pairsWeighed)
    {
        std::iota(near_.begin(), near_.end(), 0);
        if (sightings.size() * sightings.size() <= kMostPairsWeighed)
            return;
        std::vector<const Object *> objects(sightings.size());
        std::ranges::transform(sightings, objects.begin(), &Sighting::object);
        crowd_.emplace(objects);
    }

    /// Their places, in order. It holds until the next call.
    std::span<const int> of(const Object &object)
    {
        if (crowd_)
            near_ = crowd_->mostLike(object, object.box.w + object.box.h, kNeighboursConsidered);
        pairsWeighed_ += near_.size();
        return near_;
    }

    /// Of `measure(object, neighbour)`, or else 0.
    double highest(const Object &object, auto measure)
    {
        double most = 0;
        for (const int i : of(object))
            most = std::max<double>(most, measure(object, *sightings_[i].object));
        return most;
    }

private:
    std::span<const Sighting> sightings_;
    std::optional<BoxIndex> crowd_;
    std::vector<int> near_;
    size_t &pairsWeighed_;
};

float coveredShare(const Object &object, const Object &cover)
{
    const Box bounds = boundsOf(object);
    const float shared = sharedArea(bounds, boundsOf(cover));
    return shared > 0 ? shared / (bounds.w * bounds.h) : 0;
}

/// A road and the sky may have one box. Coarse masks are enough to tell.
bool haveOtherMasks(const Object &a, const Object &b)
{
    constexpr int side = 32;
    if (!a.findings.mask || !b.findings.mask)
        return false;
    const Box both = around(boundsOf(a), boundsOf(b));
    const Affine shrink = Affine{both.w / side, 0, both.x, 0, both.h / side, both.y}.inverse();
    const auto coarse = [&](Mask mask) {
        mask.toFrame = shrink(mask.toFrame);
        mask.limit = shrink(mask.limit);
        return rasterise(mask, side, side);
    };
    const auto [inBoth, inOne] = compare(coarse(*a.findings.mask), coarse(*b.findings.mask));
    return inBoth <= inOne;
}

} // namespace

/// What one frame does to the tracks.
class Tracker::FrameUpdate {
public:
    FrameUpdate(Tracker &tracker, Results &results, Lookout &lookout,
                const TrackerSettings &settings)
        : tracker_(tracker), tracks_(tracker.tracks_), results_(results), lookout_(lookout),
          settings_(settings), matches_(tracks_.size()), candidateMatches_(tracks_.size())
    {
        for (Object &object : results.objects) {
            if (object.parentId)
                continue;
            sightings_.emplace_back(object, tracker.frame_);
            stagesWithObjects_.insert(object.kind.stage);
        }
        for (int i = 0; i < std::ssize(tracks_); ++i) {
            if (stagesWithObjects_.contains(tracks_[i].kind().stage) || wasLookedFor(tracks_[i]))
                sought_.push_back(i);
        }
    }

    void apply()
    {
        if (!sought_.empty() || !sightings_.empty()) {
            foldTwins();
            match();
            followUnmatched();
            beginTracks();
            lookout_.lookAfterMatching();
        }
        report();
        withhold(results_, std::move(twins_));
    }

private:
    bool wasLookedFor(const Track &track) const
    {
        const int index = track.kind().stage;
        // A detector that is not ours leaves no note.
        if (index < 0 || index >= std::ssize(results_.stages))
            return stagesWithObjects_.contains(index) || results_.inferred;
        const Stage &stage = results_.stages[index];
        if (stage.sawTiles.empty())
            return stage.sawWholeFrame;
        const auto [x, y] = centreOf(track.expected().box);
        const Box centre{x, y, 1, 1};
        // One that has left the tiles' area would never be looked for.
        return track.secondsUnseen() > kPatienceForTile * settings_.maxLostSeconds ||
               std::ranges::any_of(stage.sawTiles,
                                   [&](const Box &tile) { return sharedArea(tile, centre) > 0; });
    }

    bool hasOwnTrack(const Object &object) const
    {
        return std::ranges::any_of(sought_, [&](int i) {
            return tracks_[i].isConfirmed() && isSameClass(tracks_[i].kind(), object.kind) &&
                   overlapOf(tracks_[i].expected(), object) >= kTwinOverlap;
        });
    }

    bool areTwins(const Object &a, const Object &b) const
    {
        const double overlap = overlapOf(a, b);
        if (overlap < kTwinOverlap || haveOtherMasks(a, b))
            return false;
        return overlap >= kSameBoxOverlap || sought_.size() > kMostTracksSearched ||
               !hasOwnTrack(a) || !hasOwnTrack(b);
    }

    /// Suppression works within each class, so a detector that wavers between car and truck
    /// reports both at times.
    void foldTwins()
    {
        Neighbourhood neighbours(sightings_, tracker_.pairsWeighed_);
        for (Sighting &sighting : sightings_) {
            const Object &object = *sighting.object;
            for (const int i : neighbours.of(object)) {
                Sighting &other = sightings_[i];
                // Of two that score the same, the earlier is the better.
                if (std::pair(other.score, &sighting) <= std::pair(sighting.score, &other) ||
                    other.object->kind.stage != object.kind.stage)
                    continue;
                if (isSameClass(object.kind, other.object->kind)) {
                    sighting.covered =
                        std::max(sighting.covered, coveredShare(object, *other.object));
                    continue;
                }
                if (!areTwins(object, *other.object))
                    continue;
                twins_.insert(object.id);
                if (!other.secondKind || other.secondKind->score < object.kind.score)
                    other.secondKind = &object.kind;
            }
        }
        std::erase_if(sightings_,
                      [&](const Sighting &each) { return twins_.contains(each.object->id); });
    }

    void shiftAll(Point offset, double pace)
    {
        for (Track &track : tracks_)
            track.shift(offset, pace);
    }

    void match()
    {
        for (size_t i = 1; i < sightings_.size(); ++i) {
            if (const auto distance =
                    sightings_[i].appearance.distanceTo(sightings_[i - 1].appearance))
                tracker_.likeness_.learnDifferent(*distance);
        }
        if (const auto jolt = findJolt(tracks_, sought_, sightings_))
            shiftAll(*jolt, 0);
        auto [matches, work] =
            associate(tracks_, sought_, sightings_, tracker_.likeness_, settings_.confidentScore);
        matches_ = std::move(matches);
        tracker_.pairsWeighed_ += work;

        std::vector<BoxMotion::Surprise> surprises;
        for (const int i : sought_) {
            if (matches_[i] && tracks_[i].isReliable())
                surprises.push_back(tracks_[i].surpriseAt(*matches_[i]));
        }
        const double seconds = tracker_.time_ - std::exchange(tracker_.lastLook_, tracker_.time_);
        shiftAll(tracker_.sway_.estimate(surprises), 1 / (seconds + kPanSeconds));
        for (const int i : sought_) {
            if (matches_[i])
                tracks_[i].follow(*matches_[i], tracker_.likeness_, settings_);
        }
    }

    void followUnmatched()
    {
        std::erase_if(sought_, [&](int i) { return matches_[i] != nullptr; });
        if (sought_.empty())
            return;
        Neighbourhood neighbours(sightings_, tracker_.pairsWeighed_);
        const auto overlap = [](const Object &a, const Object &b) { return overlapOf(a, b); };
        for (Object &candidate : results_.candidates) {
            if (neighbours.highest(candidate, overlap) < kOverlapOfEcho)
                candidates_.emplace_back(candidate, tracker_.frame_);
        }
        std::vector<int> wanting;
        std::ranges::copy_if(sought_, std::back_inserter(wanting),
                             [&](int i) { return tracks_[i].wantsCandidates(settings_); });
        auto [matches, work] = associateCandidates(tracks_, std::move(wanting), candidates_);
        candidateMatches_ = std::move(matches);
        tracker_.pairsWeighed_ += work;

        for (const int i : sought_) {
            if (candidateMatches_[i])
                tracks_[i].followCandidate(*candidateMatches_[i]);
            else if (wasLookedFor(tracks_[i]))
                tracks_[i].miss(neighbours.highest(tracks_[i].expected(), coveredShare) >=
                                kCoveredShare);
        }
    }

    void beginTracks()
    {
        std::vector<bool> isTaken(sightings_.size());
        for (const Sighting *match : matches_) {
            if (match)
                isTaken[match - sightings_.data()] = true;
        }
        for (size_t i = 0; i < sightings_.size(); ++i) {
            if (isTaken[i])
                continue;
            tracks_.emplace_back(tracker_.nextId_++, sightings_[i], settings_,
                                 tracker_.haunts_.has(*sightings_[i].object, tracker_.time_));
            matches_.push_back(&sightings_[i]);
        }
    }

    void report()
    {
        results_.mayPredict = settings_.predict;
        Revision revision(results_, tracker_.frame_, tracker_.time_);
        std::vector<int64_t> &live = results_.liveTracks.emplace();
        for (size_t i = 0; i < tracks_.size(); ++i) {
            live.push_back(tracks_[i].id());
            if (matches_[i])
                tracks_[i].report(*matches_[i], revision, settings_);
            else if (settings_.predict)
                tracks_[i].predict(candidateMatches_[i], revision, settings_);
        }
        revision.finish();
    }

    Tracker &tracker_;
    std::vector<Track> &tracks_;
    Results &results_;
    Lookout &lookout_;
    const TrackerSettings &settings_;

    std::vector<Sighting> sightings_;
    std::vector<Sighting> candidates_;
    std::set<int> stagesWithObjects_;
    /// The ids of the objects that are another's second label.
    std::set<int> twins_;
    /// The tracks whose model has looked.
    std::vector<int> sought_;
    /// For each track, the sighting or else the candidate that continues it.
    std::vector<const Sighting *> matches_;
    std::vector<const Sighting *> candidateMatches_;
};

void Tracker::update(Results &results, int width, int height, double seconds,
                     const TrackerSettings &settings, const PixelSource &pixels)
{
    // Those of an earlier tracker.
    std::erase_if(results.objects, [](const Object &object) { return object.predicted; });

    advance({0, 0, width, height}, bridgeGap(seconds, settings));
    noteStages(results.stages);
    Lookout lookout(tracks_, results, pixels, settings);
    lookout.inspectBeforeMatching();
    const auto hasExpired = [&](const Track &track) { return track.hasExpired(frame_, settings); };
    for (const Track &track : tracks_) {
        if (pixels && !track.hasEverMoved() && hasExpired(track))
            haunts_.note(track, time_);
    }
    std::erase_if(tracks_, hasExpired);
    FrameUpdate(*this, results, lookout, settings).apply();
}

// What a higher threshold or keep-labels now leaves out would look the same for ever.
void Tracker::noteStages(const std::vector<Stage> &stages)
{
    vocabularies_.resize(std::max(vocabularies_.size(), stages.size()));
    for (size_t i = 0; i < stages.size(); ++i) {
        if (!stages[i].vocabulary || stages[i].vocabulary == vocabularies_[i])
            continue;
        vocabularies_[i] = stages[i].vocabulary;
        for (Track &track : tracks_) {
            if (track.kind().stage == int(i))
                track.forgetPlace();
        }
    }
}

void Tracker::forget()
{
    tracks_.clear();
    haunts_.clear();
}

void Tracker::interrupt()
{
    std::erase_if(
        tracks_, [](const Track &track) { return !track.isAtRest() || !track.watch().isProven(); });
    for (Track &track : tracks_)
        track.interrupt();
    isInterrupted_ = true;
}

double Tracker::bridgeGap(double seconds, const TrackerSettings &settings)
{
    // A camera's first frames may be grey or too dark, so what is left gets the usual time.
    if (std::exchange(isInterrupted_, false) && !tracks_.empty())
        return std::min(seconds, usualStep_ > 0 ? usualStep_ : kBridgedSeconds);
    if (usualStep_ == 0 || seconds <= std::max(settings.maxLostSeconds, kStepsInGap * usualStep_)) {
        // The time before a first frame is made up.
        usualStep_ = tracks_.empty() ? 0 : std::max(seconds, kStepKept * usualStep_);
        return seconds;
    }
    // Nobody knows who went where while frames were missing, but what stood still may yet do so.
    std::erase_if(tracks_, [](const Track &track) { return !track.isAtRest(); });
    for (Track &track : tracks_) {
        if (track.watch().isProven())
            track.interrupt();
    }
    return std::exchange(usualStep_, seconds);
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
    time_ += seconds;
}

} // namespace onnxinfer::vision
