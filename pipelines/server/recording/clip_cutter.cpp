#include "pipelines/server/recording/clip_cutter.h"

namespace onnxinfer::server {
namespace {

constexpr GstClockTime kLongestClip = 300 * GST_SECOND;
/// Only finished clips can be removed, so those that are growing share this part of the room.
constexpr uint64_t kRoomOverGrowing = 4;
/// How late an event may come after its frame, and still share a clip that it overlaps.
constexpr GstClockTime kLatestEvent = 2 * GST_SECOND;
constexpr std::chrono::seconds kLongestSilence(15);
/// For the first key frame of an encoder that has only just started.
constexpr std::chrono::milliseconds kEncoderPatience(500);

} // namespace

ClipCutter::~ClipCutter()
{
    for (Clip &clip : clips_) {
        losses_.attempt([&] { write(clip, true); });
        // Or else the next start does it.
        losses_.attempt([&] { store_.media().finishClip(clip.name); }, 0);
    }
}

bool ClipCutter::hasRoom(const Clip &clip, GstClockTime moment) const
{
    return !clip.hasEnded && moment < clip.cut.start + kLongestClip &&
           clip.bytes < store_.room() / kRoomOverGrowing / clips_.size();
}

void ClipCutter::cover(Notice &notice)
{
    const Cue &cue = notice.cue;
    const auto cut = cue.tape->cutBefore(cue.moment, notice.made + kEncoderPatience);
    if (!cut) {
        require(Clock::now() < notice.made + std::chrono::nanoseconds(kPreRoll),
                "the disk is too slow for them");
        fail("camera '{}' has sent no key frame lately; shorten its key-frame interval, and turn "
             "intra refresh off",
             notice.event.kind.camera);
    }
    const auto shared = std::ranges::find_if(clips_, [&](const Clip &clip) {
        return clip.tape == cue.tape && clip.cut.take == cut->take && cut->start <= clip.end &&
               clip.cut.start <= cut->start && hasRoom(clip, cue.moment);
    });
    Clip &clip = shared != clips_.end() ? *shared : begin(notice, *cut);
    clip.end = std::max(clip.end, cue.moment + kPreRoll);
    // Whoever follows the announcement is to find the event in the clip.
    write(clip, false);
    notice.event.clip = clip.name;
    notice.event.clipOffsetMs = int64_t((cue.moment - clip.cut.start) / GST_MSECOND);
}

ClipCutter::Clip &ClipCutter::begin(const Notice &notice, Tape::Cut cut)
{
    if (cut.video.width == 0) {
        cut.video.width = notice.cue.width;
        cut.video.height = notice.cue.height;
    }
    std::list<Clip> fresh;
    Clip &clip = fresh.emplace_back(notice.cue, std::move(cut));
    const Tape::Stretch stretch = clip.tape->read(clip.cut, notice.cue.moment + kPreRoll);
    require(!stretch.video.empty(), "the disk is too slow for them");
    const std::string bytes = clip.muxer.pack(stretch);
    store_.makeRoom(bytes.size());
    const EventRecord &event = notice.event;
    clip.name = store_.media().beginClip({event.kind.camera, event.time, event.redaction},
                                         clip.muxer.suffix(), bytes);
    clip.bytes = bytes.size();
    clip.hasEnded = stretch.isLast;
    clips_.splice(clips_.end(), fresh);
    return clip;
}

void ClipCutter::write(Clip &clip, bool isLast)
{
    // It stays so if anything throws, since the muxer cannot go back.
    if (std::exchange(clip.hasEnded, true))
        return;
    Tape::Stretch stretch = clip.tape->read(clip.cut, clip.end);
    stretch.isLast = stretch.isLast || isLast;
    if (const std::string bytes = clip.muxer.pack(stretch); !bytes.empty()) {
        store_.makeRoom(bytes.size());
        store_.media().extendClip(clip.name, bytes);
        clip.bytes += bytes.size();
    }
    clip.hasEnded = stretch.isLast;
}

void ClipCutter::tend()
{
    const Clock::time_point now = Clock::now();
    for (Clip &clip : clips_) {
        if (const GstClockTime activity = clip.tape->lastActivity; hasRoom(clip, activity))
            clip.end = std::max(clip.end, activity + kPreRoll);
        if (const GstClockTime newest = clip.tape->newest();
            std::exchange(clip.newest, newest) != newest)
            clip.lastChange = now;
        // Until then, another event's pre-roll could reach back into it.
        const bool isOver = clip.newest > clip.end + kPreRoll + kLatestEvent ||
                            now - clip.lastChange > kLongestSilence;
        losses_.attempt([&] { write(clip, isOver); });
    }
    clips_.remove_if([&](const Clip &clip) {
        if (clip.hasEnded)
            store_.media().finishClip(clip.name);
        return clip.hasEnded;
    });
}

} // namespace onnxinfer::server
