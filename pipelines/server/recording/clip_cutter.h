// Decides where clips begin and end, and keeps them growing.
#pragma once

#include "pipelines/server/clips/clip_muxer.h"
#include "pipelines/server/recording/loss_counter.h"
#include "pipelines/server/recording/notice.h"
#include "pipelines/server/store/store.h"

#include <list>

namespace onnxinfer::server {

/// For the store's thread.
class ClipCutter {
public:
    /// `losses` is told of each clip that ends early.
    ClipCutter(Store &store, LossCounter &losses) : store_(store), losses_(losses) {}
    /// Finishes all.
    ~ClipCutter();
    ClipCutter(const ClipCutter &) = delete;
    ClipCutter &operator=(const ClipCutter &) = delete;

    /// Gives the event a clip that plays already, or throws.
    void cover(Notice &notice);
    /// Call it each second: it writes what has come since.
    void tend();

private:
    struct Clip {
        Clip(const Cue &cue, Tape::Cut from)
            : tape(cue.tape), cut(std::move(from)), muxer(cut, cue.orientation)
        {
        }

        const std::shared_ptr<Tape> tape;
        Tape::Cut cut;
        ClipMuxer muxer;
        MediaName name;
        GstClockTime end = 0;
        uint64_t bytes = 0;
        /// The tape's newest moment, and when that changed.
        GstClockTime newest = 0;
        Clock::time_point lastChange = Clock::now();
        bool hasEnded = false;
    };

    bool hasRoom(const Clip &clip, GstClockTime moment) const;
    Clip &begin(const Notice &notice, Tape::Cut cut);
    void write(Clip &clip, bool isLast);

    Store &store_;
    LossCounter &losses_;
    std::list<Clip> clips_;
};

} // namespace onnxinfer::server
