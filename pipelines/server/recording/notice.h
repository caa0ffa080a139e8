// What a camera's thread hands to the journal's.
#pragma once

#include "pipelines/server/camera/board.h"
#include "pipelines/server/clips/tape.h"
#include "pipelines/server/store/event_record.h"

namespace onnxinfer::server {

/// A frame that any number of events may have as their snapshot. Once it has been handed over,
/// only the journal looks inside.
struct Still {
    /// Null once it has been encoded.
    std::shared_ptr<const Picture> picture;
    std::shared_ptr<const std::string> jpeg;
    std::optional<MediaName> stored;
};

/// Where on a tape an event is.
struct Cue {
    /// Null if there is to be no clip.
    std::shared_ptr<Tape> tape;
    GstClockTime moment = 0;
    /// Of the tape's frames.
    vision::Orientation orientation = vision::Orientation::Identity;
    /// Of the decoded ones, for a stream that does not say.
    int width = 0;
    int height = 0;
};

struct Notice {
    EventRecord event;
    /// Null if there is to be no snapshot.
    std::shared_ptr<Still> still;
    /// If there is one, the journal leaves the event's id in it.
    std::shared_ptr<std::optional<int64_t>> storedId;
    /// It is no event, but a better appearance for the one that `storedId` is of.
    bool isRevision = false;
    Cue cue;
    std::shared_ptr<CameraView> view;
    Clock::time_point made = Clock::now();
};

} // namespace onnxinfer::server
