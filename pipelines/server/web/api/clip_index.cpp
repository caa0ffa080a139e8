#include "pipelines/server/web/api/clip_index.h"

#include "engine/base/handle.h"
#include "pipelines/server/clips/fragments.h"

#include <gst/gst.h>

extern "C" {
#include <libavformat/avformat.h>
}

#include <algorithm>
#include <span>
#include <vector>

namespace onnxinfer::server {
namespace {

void closeDemuxer(AVFormatContext *demuxer)
{
    avformat_close_input(&demuxer);
}

/// For each bound, the time of the next key frame after it, or else the end. A player loads only
/// the last fragment that is listed before the time it seeks, so that must have a key frame.
std::vector<int64_t> timesAt(const std::vector<int64_t> &bounds, AVStream *video)
{
    std::vector<int64_t> times;
    int64_t last = 0;
    int64_t end = 0;
    for (int i = 0; i < avformat_index_get_entries_count(video); ++i) {
        const AVIndexEntry &frame = *avformat_index_get_entry(video, i);
        if (frame.pos >= bounds.back())
            break;
        const bool isKey = i == 0 || (frame.flags & AVINDEX_KEYFRAME) != 0;
        while (isKey && bounds[times.size()] <= frame.pos)
            times.push_back(std::max<int64_t>(frame.timestamp, 0));
        // The last frame is taken to be as long as the one before it.
        end = frame.timestamp + (i > 0 ? frame.timestamp - last : 1);
        last = frame.timestamp;
    }
    times.resize(bounds.size(), end);
    return times;
}

/// `gap` is how many bytes will lie between it and the first fragment. The sound is given the
/// video's times, since FFmpeg loses its place in the video if the sound takes it further back.
std::string segmentIndexOf(const AVStream *track, AVStream *video,
                           const std::vector<int64_t> &bounds, size_t gap)
{
    constexpr size_t kHeadBytes = 32;
    constexpr size_t kEntryBytes = 12;
    std::vector<int64_t> times = timesAt(bounds, video);
    for (int64_t &time : times)
        time = av_rescale_q_rnd(time, video->time_base, track->time_base, AV_ROUND_DOWN);
    const size_t count = bounds.size() - 1;
    std::string box;
    const auto add = [&](int64_t word) {
        box.resize(box.size() + 4);
        GST_WRITE_UINT32_BE(&box[box.size() - 4], uint32_t(word));
    };
    add(int64_t(kHeadBytes + count * kEntryBytes));
    box += "sidx";
    add(0); // Version and flags.
    add(track->id);
    add(track->time_base.den);
    add(times.front());
    add(int64_t(gap));
    add(int64_t(count));
    for (size_t i = 0; i < count; ++i) {
        add(bounds[i + 1] - bounds[i]);
        add(times[i + 1] - times[i]);
        add(0); // It does not say where in the fragment the key frame is.
    }
    return box;
}

} // namespace

std::optional<Splice> withSegmentIndex(const std::filesystem::path &clip, uint64_t length)
{
    const std::vector<int64_t> bounds = fragmentBoundsIn(clip, length);
    AVFormatContext *opened = nullptr;
    if (bounds.size() < 2 || bounds.size() > UINT16_MAX ||
        avformat_open_input(&opened, ("file:" + clip.string()).c_str(), av_find_input_format("mov"),
                            nullptr) < 0)
        return std::nullopt;
    const Handle<AVFormatContext, closeDemuxer> demuxer(opened);
    const int video = av_find_best_stream(opened, AVMEDIA_TYPE_VIDEO, -1, -1, nullptr, 0);
    if (video < 0)
        return std::nullopt;
    Splice splice{.length = uint64_t(bounds.back()), .at = uint64_t(bounds.front())};
    for (const AVStream *track : std::span(opened->streams, opened->nb_streams)) {
        splice.addition.insert(
            0, segmentIndexOf(track, opened->streams[video], bounds, splice.addition.size()));
    }
    return splice;
}

} // namespace onnxinfer::server
