// Decodes a camera's sound in a pipeline of its own, so that nothing about it can stop the video.
#pragma once

#include "pipelines/server/support/pipeline.h"

#include <atomic>
#include <functional>

namespace onnxinfer::server {

class SoundDecoder {
public:
    /// Called from a streaming thread, with the sound's moment, which is as a Frame's.
    using Listener = std::function<void(GstBuffer *, GstCaps *, GstClockTime)>;

    /// `origin` is the moment at which the camera's running time is 0. A file is read ahead, so
    /// its sound `keepsPace` here.
    SoundDecoder(GstClockTime origin, bool keepsPace, Listener listener);

    /// Takes what passes the first pad that it is given, and must outlive that pad's thread.
    void listenAt(GstPad *pad);

    bool hasHeard() const { return hasHeard_; }
    /// See Pipeline.
    MessagePtr nextMessage() { return pipeline_.nextMessage({}); }

private:
    void takeCoded(GstPad *pad, GstBuffer *coded);
    void takeDecoded();

    const GstClockTime origin_;
    const Listener listener_;
    std::atomic<bool> isListening_ = false;
    std::atomic<bool> hasHeard_ = false;
    GstElement *source_ = nullptr;
    GstElement *sink_ = nullptr;
    Pipeline pipeline_; // Last, so that its threads end first.
};

} // namespace onnxinfer::server
