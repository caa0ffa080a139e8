// Chooses the picture for each event.
#pragma once

#include "pipelines/server/recording/notice.h"

namespace onnxinfer::server {

/// It keeps the best frame of each track so far. An event at a rule gets the frame that it happens
/// in, unless that is much worse. An appearance gets the best once that is known, and so does a
/// disappearance. From one thread at a time.
class Photographer {
public:
    /// Without pictures, events still get their boxes and text.
    explicit Photographer(bool takesPictures) : takesPictures_(takesPictures) {}

    /// Call it for each frame. `frame` is null for events that no frame carries. The notices lack
    /// their times and cues.
    std::vector<Notice> review(const Frame *frame, const CameraResults &results);

private:
    struct Shot {
        std::shared_ptr<Still> still;
        std::optional<vision::Box> box;
        float score = 0;
        /// Higher is better, and 0 is none.
        float merit = 0;
    };
    struct Track {
        Shot best;
        GstClockTime bestSince = 0;
        /// Of the last shot that went to the journal for its appearance.
        Shot announced;
        std::string text;
        std::string announcedText;
        /// Null until it has appeared.
        std::shared_ptr<std::optional<int64_t>> storedId;
    };
    class Pass;

    /// Null if so many are held already that `share` of their room is taken.
    std::shared_ptr<Still> keep(const Frame &frame, vision::Orientation orientation, double share);

    const bool takesPictures_;
    std::map<int64_t, Track> tracks_;
    std::vector<std::weak_ptr<const Picture>> held_;
};

} // namespace onnxinfer::server
