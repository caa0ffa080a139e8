#include "engine/vision/track/association.h"

#include "engine/vision/track/assignment.h"
#include "engine/vision/track/box_index.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

namespace onnxinfer::vision {
namespace {

/// Bounds the assignment's work where a great many boxes lie on one another.
constexpr size_t kMostOffersPerTrack = 32;
/// A track waits for the second round if a weak detection suits it better by this much.
constexpr float kDecisiveAffinity = 4;
/// In a crowd, how many matches may be reconsidered to make room for one more.
constexpr size_t kLongestSearchInCrowd = 16;
/// In a crowd, the tracks whose few candidates all went to others try again among the rest.
constexpr int kMostAttempts = 3;

/// The tracks and sightings that are still single.
class Matchmaker {
public:
    using Affinity = std::function<float(const Track &, const Sighting &)>;

    Matchmaker(std::span<const Track> tracks, std::vector<int> sought,
               std::span<const Sighting> sightings, Affinity affinity, double confidentScore)
        : tracks_(tracks), affinity_(std::move(affinity)), confidentScore_(confidentScore),
          sought_(std::move(sought)), result_{std::vector<const Sighting *>(tracks.size())}
    {
        for (const Sighting &sighting : sightings)
            single_.push_back(&sighting);
    }

    Association settle() &&
    {
        for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
            if (sought_.size() * single_.size() <= kMostPairsWeighed) {
                match(allOffers(), SIZE_MAX);
                break;
            }
            match(likeliestOffers(), kLongestSearchInCrowd);
        }
        return std::move(result_);
    }

private:
    /// A row is a place in `sought_`, and a column one in `single_`.
    struct Rounds {
        std::vector<Pairing> confident, weak;
    };

    Rounds allOffers()
    {
        std::vector<int> columns(single_.size());
        std::iota(columns.begin(), columns.end(), 0);
        Rounds rounds;
        for (int row = 0; row < std::ssize(sought_); ++row)
            addOffers(row, columns, rounds);
        return rounds;
    }

    Rounds likeliestOffers()
    {
        std::vector<const Object *> objects(single_.size());
        std::ranges::transform(single_, objects.begin(), &Sighting::object);
        const BoxIndex index(objects);
        Rounds rounds;
        for (int row = 0; row < std::ssize(sought_); ++row) {
            const Track &track = tracks_[sought_[row]];
            addOffers(row, index.mostLike(track.expected(), track.farthest(), kMostOffersPerTrack),
                      rounds);
        }
        return rounds;
    }

    void addOffers(int row, std::span<const int> columns, Rounds &rounds)
    {
        const Track &track = tracks_[sought_[row]];
        result_.pairsWeighed += columns.size();
        offers_.clear();
        for (const int column : columns) {
            if (const float gain = affinity_(track, *single_[column]); gain > 0)
                offers_.push_back({row, column, gain});
        }
        std::ranges::sort(offers_, std::greater(), &Pairing::gain);
        offers_.resize(std::min(offers_.size(), kMostOffersPerTrack));

        float bestWeak = 0;
        for (const Pairing &offer : offers_) {
            const bool isWeak = single_[offer.column]->object->kind.score < confidentScore_;
            if (isWeak)
                bestWeak = std::max(bestWeak, offer.gain);
            if (isWeak || offer.gain + kDecisiveAffinity < bestWeak)
                rounds.weak.push_back(offer);
            else
                rounds.confident.push_back(offer);
        }
    }

    void match(Rounds rounds, size_t longestSearch)
    {
        std::vector<const Sighting *> &matches = result_.matches;
        for (std::vector<Pairing> *round : {&rounds.confident, &rounds.weak}) {
            std::erase_if(*round, [&](const Pairing &offer) {
                return matches[sought_[offer.row]] || !single_[offer.column];
            });
            for (const Pairing &pairing : bestPairings(*round, longestSearch))
                matches[sought_[pairing.row]] = std::exchange(single_[pairing.column], nullptr);
        }
        std::erase_if(sought_, [&](int track) { return matches[track] != nullptr; });
        std::erase(single_, nullptr);
    }

    std::span<const Track> tracks_;
    Affinity affinity_;
    double confidentScore_;
    std::vector<int> sought_;
    std::vector<const Sighting *> single_;
    std::vector<Pairing> offers_; // Of one track; kept for its memory.
    Association result_;
};

} // namespace

Association associate(std::span<const Track> tracks, std::vector<int> sought,
                      std::span<const Sighting> sightings, const LikenessScale &likeness,
                      double confidentScore)
{
    const auto affinity = [&](const Track &track, const Sighting &sighting) {
        return track.affinity(sighting, likeness);
    };
    return Matchmaker(tracks, std::move(sought), sightings, affinity, confidentScore).settle();
}

Association associateCandidates(std::span<const Track> tracks, std::vector<int> sought,
                                std::span<const Sighting> candidates)
{
    return Matchmaker(tracks, std::move(sought), candidates, &Track::affinityToCandidate, 0)
        .settle();
}

} // namespace onnxinfer::vision
