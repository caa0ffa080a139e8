// The way from a camera's sound to its tape, and to its models.
#pragma once

#include "pipelines/server/camera/sound_decoder.h"
#include "pipelines/server/clips/tape.h"
#include "pipelines/server/support/pipeline.h"

#include <atomic>

namespace onnxinfer::server {

/// Takes the first stream that it has a use for. It must outlive the pipeline's threads.
class SoundBranch {
public:
    /// `origin` is the moment at which the running time is 0. `tape` or `decoder` may be null.
    SoundBranch(std::shared_ptr<Tape> tape, GstClockTime origin, SoundDecoder *decoder)
        : tape_(std::move(tape)), origin_(origin), decoder_(decoder)
    {
    }

    /// For a file.
    void searchIn(GstElement *decodebin);

    /// These three are for RTSP, in this order.
    void addParserTo(Pipeline &pipeline);
    bool select(GstElement *source, int stream, const GstCaps *caps);
    /// `pad` stays unlinked, so that nothing which goes wrong here can stop the video.
    void takePackets(GstPad *pad);

    bool hasSent(GstMessage *message) const;

private:
    void record(GstPad *pad);
    void hear(GstPad *pad);

    const std::shared_ptr<Tape> tape_;
    const GstClockTime origin_;
    SoundDecoder *const decoder_;
    GstElement *parser_ = nullptr;
    std::atomic<int> chosenStream_ = -1;
    std::atomic<bool> isRecording_ = false;
};

} // namespace onnxinfer::server
