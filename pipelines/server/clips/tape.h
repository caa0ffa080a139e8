// The last seconds of a camera's coded video and sound, from which clips are cut.
#pragma once

#include "pipelines/server/clips/track_format.h"
#include "pipelines/server/support/waiting.h"

#include <atomic>
#include <deque>
#include <memory>
#include <vector>

namespace onnxinfer::server {

/// A clip begins at the last key frame that is this long before its first event, and lasts as long
/// after its last.
inline constexpr GstClockTime kPreRoll = 5 * GST_SECOND;

struct Packet {
    std::shared_ptr<GstBuffer> data;
    std::shared_ptr<const TrackFormat> format;
    /// When it is shown; see Frame.
    GstClockTime moment = 0;
    bool isKey = true;
    /// The parameter sets that hold for a key frame, if its format has none.
    std::shared_ptr<const std::string> setup;
};

/// For any thread. Its video falls into takes, each of which has one format, no jump in time, and
/// a key frame first.
class Tape {
public:
    /// How a clip begins, and how far it has got.
    struct Cut {
        TrackFormat video;
        std::optional<TrackFormat> sound;
        /// The most frames that are decoded before another, and shown after it.
        int reordering = 0;
        GstClockTime start = 0;
        uint64_t take = 0;
        uint64_t nextVideo = 0;
        uint64_t nextSound = 0;
    };
    struct Stretch {
        std::vector<Packet> video;
        std::vector<Packet> sound;
        /// The take has ended, or the tape no longer has what follows.
        bool isLast = false;
    };

    /// In the order of decoding.
    void addVideo(Packet packet);
    void addSound(Packet packet);
    /// What comes next is from another connection.
    void interrupt();

    /// With the pre-roll before `moment`, or as much of it as there is. If the tape is empty, it
    /// waits until `deadline` for a key frame.
    std::optional<Cut> cutBefore(GstClockTime moment, Clock::time_point deadline) const;
    /// Moves `cut` on.
    Stretch read(Cut &cut, GstClockTime until) const;
    GstClockTime newest() const;

    /// Whether the camera's own video is of a kind that goes on the tape.
    std::atomic<bool> hasCameraVideo = false;
    /// When something last moved in the picture.
    std::atomic<GstClockTime> lastActivity = 0;

private:
    struct Entry : Packet {
        uint64_t take = 0;
    };
    struct Reel {
        void push(Entry entry);
        void dropFront(size_t count);
        const Entry &at(uint64_t number) const { return entries[number - first]; }
        uint64_t end() const { return first + entries.size(); }

        std::deque<Entry> entries;
        /// The number of the first, counting all that there have been.
        uint64_t first = 0;
        size_t bytes = 0;
    };

    bool continuesTake(const Packet &packet) const;
    void trimVideo();

    mutable std::mutex mutex_; // Guards all below.
    mutable std::condition_variable hasVideo_;
    Reel video_;
    Reel sound_;
    uint64_t take_ = 0;
    int reordering_ = 0;
    bool needsKeyFrame_ = true;
};

} // namespace onnxinfer::server
