#include "pipelines/server/clips/tape.h"

#include <algorithm>

namespace onnxinfer::server {
namespace {

/// The pre-roll, the time for which a finished clip waits for another event, and some for models.
constexpr GstClockTime kTapeLength = 3 * kPreRoll;
constexpr size_t kMostVideoBytes = 64 << 20;
constexpr size_t kMostSoundBytes = 4 << 20;
/// As a packet's cost besides its bytes, so that tiny ones are bounded too.
constexpr size_t kPacketOverhead = 512;
/// H.264 and H.265 allow no more.
constexpr size_t kDeepestReordering = 16;
/// Over a longer gap, a clip would show a frozen picture.
constexpr GstClockTimeDiff kLongestReconnection = 2 * GST_SECOND;
constexpr GstClockTimeDiff kLongestFrame = 60 * GST_SECOND;

size_t costOf(const Packet &packet)
{
    return gst_buffer_get_size(packet.data.get()) + kPacketOverhead;
}

} // namespace

void Tape::Reel::push(Entry entry)
{
    bytes += costOf(entry);
    entries.push_back(std::move(entry));
}

void Tape::Reel::dropFront(size_t count)
{
    for (; count > 0; --count, ++first) {
        bytes -= costOf(entries.front());
        entries.pop_front();
    }
}

bool Tape::continuesTake(const Packet &packet) const
{
    if (video_.entries.empty() || video_.entries.back().take != take_)
        return false;
    const Packet &last = video_.entries.back();
    const GstClockTimeDiff step = GST_CLOCK_DIFF(last.moment, packet.moment);
    // No frame before a key frame is shown after it.
    const GstClockTimeDiff least = packet.isKey ? 0 : -kLongestFrame;
    return (packet.format == last.format || *packet.format == *last.format) && step >= least &&
           step <= (needsKeyFrame_ ? kLongestReconnection : kLongestFrame);
}

void Tape::addVideo(Packet packet)
{
    const std::scoped_lock lock(mutex_);
    if (!continuesTake(packet)) {
        ++take_;
        needsKeyFrame_ = true;
    }
    if (needsKeyFrame_ && !packet.isKey)
        return;
    needsKeyFrame_ = false;

    const auto recent =
        video_.entries.end() - ptrdiff_t(std::min(video_.entries.size(), kDeepestReordering));
    reordering_ = std::max(reordering_,
                           int(std::count_if(recent, video_.entries.end(), [&](const Entry &each) {
                               return each.take == take_ && each.moment > packet.moment;
                           })));
    const bool isKey = packet.isKey;
    video_.push({std::move(packet), take_});
    if (isKey || video_.bytes > kMostVideoBytes)
        trimVideo();
    hasVideo_.notify_all();
}

void Tape::trimVideo()
{
    const std::deque<Entry> &entries = video_.entries;
    while (!entries.empty()) {
        const auto nextKey =
            std::ranges::find_if(entries.begin() + 1, entries.end(), &Entry::isKey);
        const bool isNeeded =
            nextKey == entries.end() || nextKey->moment + kTapeLength > entries.back().moment;
        if (isNeeded && video_.bytes <= kMostVideoBytes)
            return;
        video_.dropFront(nextKey - entries.begin());
    }
}

void Tape::addSound(Packet packet)
{
    const std::scoped_lock lock(mutex_);
    sound_.push({std::move(packet)});
    const GstClockTime oldest = video_.entries.empty() ? 0 : video_.entries.front().moment;
    while (!sound_.entries.empty() &&
           (sound_.bytes > kMostSoundBytes || sound_.entries.front().moment < oldest))
        sound_.dropFront(1);
}

void Tape::interrupt()
{
    const std::scoped_lock lock(mutex_);
    needsKeyFrame_ = true;
}

std::optional<Tape::Cut> Tape::cutBefore(GstClockTime moment, Clock::time_point deadline) const
{
    std::unique_lock lock(mutex_);
    const std::deque<Entry> &entries = video_.entries;
    hasVideo_.wait_until(lock, deadline, [&] { return !entries.empty(); });

    std::optional<size_t> chosen;
    for (size_t i = entries.size(); i-- > 0;) {
        if (chosen && (entries[i].take != entries[*chosen].take ||
                       entries[*chosen].moment + kPreRoll <= moment))
            break;
        if (entries[i].isKey && entries[i].moment <= moment)
            chosen = i;
    }
    // A frame that has not come on the tape is not in a clip, unless an encoder is still at it.
    if (!chosen || (needsKeyFrame_ && moment > entries.back().moment + kLongestReconnection))
        return std::nullopt;

    const Entry &key = entries[*chosen];
    Cut cut{.video = *key.format,
            .reordering = reordering_,
            .start = key.moment,
            .take = key.take,
            .nextVideo = video_.first + *chosen,
            .nextSound = sound_.first};
    if (key.setup)
        cut.video.setup = *key.setup;
    if (!sound_.entries.empty() && sound_.entries.back().moment >= cut.start)
        cut.sound = *sound_.entries.back().format;
    return cut;
}

Tape::Stretch Tape::read(Cut &cut, GstClockTime until) const
{
    const std::scoped_lock lock(mutex_);
    Stretch stretch;
    if (cut.nextVideo < video_.first)
        return {.isLast = true};
    while (cut.nextVideo < video_.end()) {
        const Entry &entry = video_.at(cut.nextVideo);
        stretch.isLast = entry.take != cut.take;
        if (stretch.isLast || entry.moment > until)
            break;
        ++cut.nextVideo;
        // Or else it rests on frames before the clip.
        if (entry.moment >= cut.start)
            stretch.video.push_back(entry);
    }
    if (!cut.sound || stretch.video.empty())
        return stretch;

    // A file's sound is read ahead of its video.
    until = std::ranges::max(stretch.video, {}, &Packet::moment).moment;
    cut.nextSound = std::max(cut.nextSound, sound_.first);
    while (cut.nextSound < sound_.end()) {
        const Entry &entry = sound_.at(cut.nextSound);
        if (entry.moment > until)
            break;
        ++cut.nextSound;
        if (entry.moment >= cut.start && *entry.format == *cut.sound)
            stretch.sound.push_back(entry);
    }
    return stretch;
}

GstClockTime Tape::newest() const
{
    const std::scoped_lock lock(mutex_);
    return video_.entries.empty() ? 0 : video_.entries.back().moment;
}

} // namespace onnxinfer::server
