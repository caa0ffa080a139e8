#include "gst/elements/tensorconvert/selection.h"

#include <algorithm>

namespace onnxinfer::gst {
namespace {

/// Containers round timestamps, Matroska to a millisecond.
constexpr GstClockTimeDiff kRounding = GST_MSECOND;

} // namespace

bool FrameSelector::admit(const Occasion &occasion)
{
    const auto &[time, interval, rate] = occasion;
    return frames_++ % interval == 0 && (rate.numerator == 0 || rateAdmits(time, rate));
}

bool FrameSelector::rateAdmits(GstClockTime time, Fraction rate)
{
    const auto period =
        GstClockTimeDiff(gst_util_uint64_scale_int(GST_SECOND, rate.denominator, rate.numerator));
    const GstClockTimeDiff elapsed = GST_CLOCK_DIFF(lastDue_.value_or(time), time) + kRounding;
    // A pause must not be made up for with a burst, nor a jump back be waited out.
    const bool afresh = !lastDue_ || elapsed < 0 || elapsed >= 2 * period;
    if (!afresh && elapsed < period)
        return false;
    lastDue_ = afresh ? time : lastDue_.value_or(0) + period;
    return true;
}

void TrackSelector::keepDue(std::vector<Region> &regions, SourceFrame &source,
                            const vision::Results &results, const Occasion &occasion,
                            bool isFrameDue)
{
    std::erase_if(tracks_, [&](const auto &track) { return hasEnded(results, track.first); });
    for (auto &[id, schedule] : tracks_) {
        if (schedule.selector.admit(occasion))
            *schedule.isDue = true;
    }

    // A parent comes before its children.
    std::map<std::optional<int>, int64_t> trackOf;
    for (const vision::Object &object : results.objects) {
        if (object.trackId)
            trackOf[object.id] = *object.trackId;
        else if (trackOf.contains(object.parentId))
            trackOf[object.id] = trackOf[object.parentId];
    }
    // One track may have several regions.
    std::set<int64_t> served;
    std::erase_if(regions, [&](const Region &region) {
        if (!region.objectId || !trackOf.contains(region.objectId))
            return !isFrameDue;
        const auto [track, isNew] = tracks_.try_emplace(trackOf[region.objectId]);
        auto &[id, schedule] = *track;
        if (isNew ? schedule.selector.admit(occasion) : schedule.isDue->exchange(false))
            served.insert(id);
        source.dueFlags[*region.objectId] = schedule.isDue;
        return !served.contains(id);
    });
}

} // namespace onnxinfer::gst
