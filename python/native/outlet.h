// The end of a pipeline, where buffers become frames.
#pragma once

#include "python/native/mailbox.h"

namespace onnxinfer::python {

/// It must outlive the pipeline's threads.
class Outlet {
public:
    Outlet(GstElement *pipeline, Mailbox &mailbox);

    GstElement *entrance() const { return filter_; }
    /// From now on, frames have the time of their capture.
    void expectLive() { isLive_ = true; }
    /// Gives back all buffers, however long their frames are kept. The pipeline has stopped.
    void finish();

private:
    static GstPadProbeReturn probe(GstPad *pad, GstPadProbeInfo *info, void *self) noexcept;

    void takeBuffer(gst::BufferPtr buffer);
    void takeEvent(GstEvent *event);
    bool answer(GstQuery *query);
    vision::FrameRecord recordOf(GstBuffer *buffer, const Picture &picture);
    void borrowAtMost(size_t count);

    Mailbox &mailbox_;
    GstElement *filter_;
    std::atomic<bool> isLive_ = false;

    // Only for the streaming thread.
    GstVideoInfo info_{};
    GstSegment segment_{};
    uint64_t frames_ = 0;
    /// Without its results.
    Frame latest_;
    /// The oldest first.
    std::deque<std::weak_ptr<Picture>> borrowed_;
};

} // namespace onnxinfer::python
