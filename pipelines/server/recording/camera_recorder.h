// A camera's side of recording: it feeds the tape, and hands events to the journal.
#pragma once

#include "pipelines/server/clips/tape_encoder.h"
#include "pipelines/server/recording/journal.h"
#include "pipelines/server/recording/photographer.h"

namespace onnxinfer::server {

/// For one thread at a time. It never waits.
class CameraRecorder {
public:
    /// `redaction` is from redactionOf(), and `bitrateKbps` is for clips that must be encoded.
    CameraRecorder(Journal &journal, std::shared_ptr<CameraView> view, std::string redaction,
                   int bitrateKbps);

    /// For the camera's own stream and sound. Null if they must not be stored, or nothing is.
    std::shared_ptr<Tape> cameraTape() const { return view_->isRedacted ? nullptr : cue_.tape; }

    void takeFrame(const Frame &frame, const CameraResults &results);
    /// The events of tracks that end for want of frames. They belong to the last frame.
    void takeClosing(const CameraResults &results) { report(nullptr, results); }
    /// The events of a window of sound. They belong to the newest frame.
    void takeSound(const CameraResults &results);

private:
    void encode(const Frame &frame);
    void report(const Frame *frame, const CameraResults &results);

    Journal &journal_;
    const std::shared_ptr<CameraView> view_;
    const std::string redaction_;
    const int bitrateKbps_;
    /// These two are of the last frame.
    Cue cue_;
    std::string time_;
    Photographer photographer_;
    std::optional<TapeEncoder> encoder_;
    Clock::time_point nextEncoder_;
    uint64_t unencoded_ = 0;
    LossReport lostFrames_;
};

} // namespace onnxinfer::server
