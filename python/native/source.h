// The start of a pipeline: decoded video from a URI.
#pragma once

#include "gst/core/handles.h"

#include <atomic>
#include <functional>
#include <optional>

namespace onnxinfer::python {

/// It must outlive the pipeline's threads.
class Source {
public:
    /// Without `isLive`, it finds that out. `onLive` is then called before the first frame, on any
    /// thread.
    Source(GstElement *pipeline, const std::string &uri, std::optional<bool> isLive,
           std::function<void()> onLive);

    GstElement *exit() const { return queue_; }
    bool hasPosted(GstMessage *message) const;

private:
    static void onElementAdded(GstBin *bin, GstBin *parent, GstElement *element,
                               Source *self) noexcept;
    static void onPadAdded(GstElement *decoder, GstPad *pad, Source *self) noexcept;

    GstElement *decoder_;
    GstElement *queue_;
    const std::optional<bool> isLive_;
    const std::function<void()> onLive_;
    std::atomic<bool> seemsLive_ = false;
};

} // namespace onnxinfer::python
