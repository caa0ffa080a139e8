// Packs coded frames and sound as a fragmented MP4 file, which plays however many of its fragments
// have been written.
#pragma once

#include "engine/base/handle.h"
#include "engine/vision/geometry.h"
#include "pipelines/server/clips/tape.h"

#include <set>

extern "C" {
#include <libavformat/avformat.h>
}

namespace onnxinfer::server {

/// With libavformat, since GStreamer's muxer does not let its user say when a fragment ends.
class ClipMuxer {
public:
    /// `orientation` is how players are to turn the frames.
    ClipMuxer(const Tape::Cut &cut, vision::Orientation orientation);
    ClipMuxer(const ClipMuxer &) = delete;
    ClipMuxer &operator=(const ClipMuxer &) = delete;

    /// MP4 has no place for G.711, and QuickTime's form of it has.
    const char *suffix() const { return isQuickTime_ ? "mov" : "mp4"; }

    /// The bytes that come next in the file, which end with a whole fragment. The first have at
    /// least one frame, if `stretch` has.
    std::string pack(const Tape::Stretch &stretch);

private:
    /// A packet waits for the next, which tells how long it lasts.
    struct Track {
        struct Timed {
            Packet packet;
            int64_t decoded = 0;
            int64_t shown = 0;
        };

        AVStream *stream = nullptr;
        /// The times at which frames are shown, and that none has taken to be decoded at yet.
        std::multiset<int64_t> unusedTimes;
        std::optional<Timed> waiting;
        int64_t lastDecoded = -1;
        int64_t lastDuration = 1;
    };

    static void freeOutput(AVIOContext *output);

    void add(Track &track, const Packet &packet);
    void writeWaiting(Track &track, int64_t duration);
    void finish(Track &track);

    const GstClockTime start_;
    /// The first frames are decoded in this time, before any is shown.
    const GstClockTime lead_;
    const bool isQuickTime_;
    std::string bytes_;
    Handle<AVIOContext, freeOutput> output_;
    Handle<AVFormatContext, avformat_free_context> muxer_;
    Track video_;
    Track sound_;
    bool hasFrame_ = false;
};

} // namespace onnxinfer::server
