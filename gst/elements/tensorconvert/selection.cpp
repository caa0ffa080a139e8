#include "gst/elements/tensorconvert/selection.h"

#include <algorithm>

namespace onnxinfer::gst {
namespace {

/// Containers round timestamps, Matroska to a millisecond.
constexpr GstClockTimeDiff kRounding = GST_MSECOND;

} // namespace

bool FrameSelector::admit(GstClockTime time, unsigned interval, Fraction rate)
{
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

std::set<int> TrackSelector::admit(const vision::Results &results, const std::set<int> &wanted,
                                   GstClockTime time, unsigned interval, Fraction rate)
{
    std::erase_if(tracks_, [&](const auto &track) {
        return !results.liveTracks || !std::ranges::binary_search(*results.liveTracks, track.first);
    });
    for (auto &[id, schedule] : tracks_)
        schedule.isDue |= schedule.selector.admit(time, interval, rate);

    // A parent comes before its children.
    std::map<int, int64_t> trackOf;
    std::set<int> admitted;
    std::set<int64_t> served;
    for (const vision::Object &object : results.objects) {
        if (object.trackId)
            trackOf[object.id] = *object.trackId;
        else if (object.parentId && trackOf.contains(*object.parentId))
            trackOf[object.id] = trackOf[*object.parentId];
        if (!wanted.contains(object.id))
            continue;
        if (const auto track = trackOf.find(object.id); track != trackOf.end()) {
            const auto [known, isNew] = tracks_.try_emplace(track->second);
            Schedule &schedule = known->second;
            if (isNew)
                schedule.isDue = schedule.selector.admit(time, interval, rate);
            if (!schedule.isDue)
                continue;
            served.insert(track->second);
        }
        admitted.insert(object.id);
    }
    for (const int64_t track : served)
        tracks_[track].isDue = false;
    return admitted;
}

} // namespace onnxinfer::gst
