#include "engine/vision/track/ballot.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace onnxinfer::vision {
namespace {

/// However rare the looks, a single one does not outvote all before it.
constexpr double kLeastKept = 0.7;
/// Those that are remembered besides the leaders.
constexpr size_t kRunnersUp = 8;

auto identityOf(const Classification &kind)
{
    return std::tie(kind.classId, kind.label);
}

} // namespace

void Ballot::cast(std::span<const Classification> votes, double time)
{
    // Another model's classes mean other things.
    if (!votes.empty() && !standings_.empty() && votes[0].model != standings_[0].model)
        *this = Ballot(memorySeconds_);
    weight_ = 1 + weight_ * std::max(std::exp((lastTime_ - time) / memorySeconds_), kLeastKept);
    lastTime_ = time;
    meanCount_ += (double(votes.size()) - meanCount_) / weight_;

    const auto share = float(1 / weight_);
    for (Classification &standing : standings_)
        standing.score *= 1 - share;
    std::ranges::sort(standings_, {}, identityOf);
    const size_t known = standings_.size();
    for (const Classification &vote : votes) {
        const float gain = std::isfinite(vote.score) ? share * vote.score : 0;
        const auto same = std::ranges::equal_range(std::span(standings_).first(known),
                                                   identityOf(vote), {}, identityOf);
        if (same.empty())
            standings_.emplace_back(vote).score = gain;
        else
            same.front().score += gain;
    }
    std::ranges::sort(standings_, [](const Classification &a, const Classification &b) {
        return a.score != b.score ? a.score > b.score : identityOf(a) < identityOf(b);
    });
    standings_.resize(std::min(standings_.size(), size_t(meanCount_) + kRunnersUp));
}

std::span<const Classification> Ballot::leaders() const
{
    return std::span(standings_)
        .first(std::min<size_t>(std::lround(meanCount_), standings_.size()));
}

} // namespace onnxinfer::vision
