// A GStreamer pipeline that is built element by element, so that no user's text is ever parsed.
#pragma once

#include "pipelines/server/support/glib.h"

#include <chrono>
#include <functional>

namespace onnxinfer::server {

/// Throws if it is not installed.
ObjectPtr<GstElement> makeElement(const char *factory);

ObjectPtr<GstPad> sinkPadOf(GstElement *element);

/// Any later pad finds `next` taken, and stays unlinked.
void linkFirstPad(GstElement *element, GstElement *next);

/// Shows `take` each buffer that passes the pad, alone or in a list. The pad keeps it.
void tapBuffers(GstPad *pad, std::function<void(GstPad *, GstBuffer *)> take);

/// The gist of an error or a warning, redacted.
std::string describeMessage(GstMessage *message);

class Pipeline {
public:
    Pipeline();
    /// Waits for the streaming threads.
    ~Pipeline();
    Pipeline(const Pipeline &) = delete;
    Pipeline &operator=(const Pipeline &) = delete;

    /// The pipeline owns the element.
    GstElement *add(const char *factory);
    /// The same, linked to the element that was added last.
    GstElement *append(const char *factory);
    /// The same for a bin of several. `line` must hold no user's text.
    GstElement *appendLine(const std::string &line);

    /// A failure leaves an error for nextMessage().
    void setState(GstState state);
    /// An error, a warning or the end of the stream, or null if none comes in time.
    MessagePtr nextMessage(std::chrono::milliseconds patience);

private:
    GstElement *adopt(GstElement *element, bool follows);

    ObjectPtr<GstElement> pipeline_;
    ObjectPtr<GstBus> bus_;
    GstElement *last_ = nullptr;
};

} // namespace onnxinfer::server
