#include "engine/vision/change/watchlist.h"

#include <algorithm>
#include <cmath>

namespace onnxinfer::vision {
namespace {

/// Times the last record.
constexpr float kNewRecord = 1.1f;
constexpr int kFramesWatched = 16;
/// A faint score flickers.
constexpr int kMostFramesAbsent = 1;
constexpr int kFramesRemembered = 64;
constexpr float kLeastOverlapOfSame = 0.4f;
/// In full runs: what watching may cost at a stretch, and for each frame in the long run.
constexpr double kMostSpent = 12;
constexpr double kAllowance = 0.03;

} // namespace

void Watchlist::update(std::span<const Glimpse> glimpses)
{
    spent_ = std::max(spent_ - kAllowance, 0.0);
    std::erase_if(entries_,
                  [](const Entry &entry) { return entry.framesAbsent >= kFramesRemembered; });
    for (Entry &entry : entries_) {
        ++entry.framesAbsent;
        entry.framesToWatch = std::max(entry.framesToWatch - 1, 0);
    }
    found_.clear();
    for (const Glimpse &miss : glimpses) {
        if (miss.closeness >= 1) {
            found_.push_back(miss.box);
            continue;
        }
        const auto likeness = [&](const Entry &entry) {
            return overlapOf(entry.latest.box, miss.box);
        };
        auto same = std::ranges::max_element(entries_, {}, likeness);
        if (same == entries_.end() || likeness(*same) < kLeastOverlapOfSame)
            same = entries_.emplace(entries_.end());
        if (miss.closeness > kNewRecord * same->record) {
            same->framesToWatch = hasBegun_ ? kFramesWatched : 0;
            same->record = miss.closeness;
        }
        same->latest = miss;
        same->framesAbsent = 0;
    }
    hasBegun_ = true;
}

std::vector<Box> Watchlist::boxes() const
{
    const double least = std::lerp(double{kLeastCloseness}, 1.0, spent_ / kMostSpent);
    std::vector<Box> boxes;
    for (const auto &[latest, record, framesToWatch, framesAbsent] : entries_) {
        if (framesToWatch > 0 && framesAbsent <= kMostFramesAbsent && record >= least)
            boxes.push_back(latest.box);
    }
    return boxes;
}

} // namespace onnxinfer::vision
