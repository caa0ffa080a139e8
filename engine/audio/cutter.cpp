#include "engine/audio/cutter.h"

#include <algorithm>

namespace onnxinfer::audio {
namespace {

/// The middle of the quietest stretch in the second half, and of equals the last. In a window of
/// half a minute a stretch has 0.2 s, which is longer than the stops within words.
int64_t quietestPlace(std::span<const float> samples)
{
    const int64_t stretch = std::max<int64_t>(std::ssize(samples) / 150, 1);
    const auto energyAt = [&](int64_t i) { return double(samples[i]) * samples[i]; };
    // It starts from 0 and not from the first stretch's, which changes no comparison.
    double energy = 0;
    double least = 0;
    const int64_t first = std::ssize(samples) / 2;
    int64_t best = first;
    for (int64_t start = first + 1; start + stretch <= std::ssize(samples); ++start) {
        energy += energyAt(start + stretch - 1) - energyAt(start - 1);
        if (energy <= least) {
            least = energy;
            best = start;
        }
    }
    return best + (stretch + 1) / 2;
}

} // namespace

void Cutter::add(std::span<const float> samples)
{
    held_.erase(held_.begin(), held_.begin() + ptrdiff_t(offset_));
    offset_ = 0;
    held_.insert(held_.end(), samples.begin(), samples.end());
}

int Cutter::delay() const
{
    // One more shows that it is not the last, which would have to carry all the rest.
    const bool leavesRest = cutting_.hop < cutting_.window || cutting_.seeksPauses;
    return leavesRest ? cutting_.window + 1 : cutting_.hop;
}

std::optional<Window> Cutter::next(bool hasEnded)
{
    const auto waiting = std::span<const float>(held_).subspan(offset_);
    const int64_t count = std::ssize(waiting) - cutting_.context;
    const bool isWhole = count >= delay();
    if (count == 0 || (!isWhole && !hasEnded))
        return std::nullopt;

    int64_t length = std::min<int64_t>(count, cutting_.window);
    int64_t hop = isWhole ? cutting_.hop : count;
    if (isWhole && cutting_.seeksPauses)
        length = hop = quietestPlace(waiting.subspan(cutting_.context, length));
    const Window window{waiting.first(cutting_.context + length), start_, start_ + length,
                        start_ + hop};
    offset_ += hop;
    start_ += hop;
    return window;
}

} // namespace onnxinfer::audio
