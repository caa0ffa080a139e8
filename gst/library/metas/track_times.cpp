#include "gst/library/metas/track_times.h"

#include "gst/core/cpp_meta.h"

namespace onnxinfer::gst {
namespace {

struct TrackTimesTraits {
    using Value = std::shared_ptr<const TrackTimes>;

    static constexpr const char *kApiName = "OnnxInferTrackTimesMetaAPI";
    static constexpr const char *kName = "OnnxInferTrackTimesMeta";
    static constexpr const char *kTags[] = {nullptr};

    static bool transform(Value & /*times*/, GstBuffer * /*source*/, GQuark /*type*/,
                          void * /*data*/)
    {
        return true;
    }
};

using TrackTimesMeta = CppMeta<TrackTimesTraits>;

} // namespace

void noteTrackTimes(GstBuffer *frame, const vision::Results &results, GstClockTime now,
                    TrackTimes &times)
{
    std::erase_if(times, [](const auto &entry) { return entry.second.isLost; });
    for (auto &[id, time] : times)
        time.isLost = hasEnded(results, id);
    for (const vision::Object &object : results.objects) {
        if (!object.trackId)
            continue;
        TrackTime &time = times.try_emplace(*object.trackId, TrackTime{now, now}).first->second;
        if (!object.predicted || object.fromCandidate)
            time.lastSeen = now;
    }
    TrackTimesMeta::ensure(frame) = std::make_shared<const TrackTimes>(times);
}

const TrackTimes *trackTimesOn(GstBuffer *frame)
{
    const auto *times = TrackTimesMeta::find(frame);
    return times ? times->get() : nullptr;
}

} // namespace onnxinfer::gst
