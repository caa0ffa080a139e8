// Does work off the streaming thread, and keeps the stream in order.
#pragma once

#include "gst/core/handles.h"

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace onnxinfer::gst {

/// A worker thread turns buffers into results while the source pad's task pushes the earlier ones,
/// so that the elements before and after run at the same time as the work.
class WorkQueue {
public:
    /// One waiting, one in work and one being pushed.
    static constexpr unsigned kCapacity = 3;

    /// Must not throw. Returns null if it failed or was stopped.
    using Work = std::function<BufferPtr(BufferPtr input, const std::stop_token &stop)>;
    /// Pushes a result on the source pad. Must not throw.
    using Push = std::function<GstFlowReturn(BufferPtr result)>;

    WorkQueue(GstPad *srcPad, Work work, Push push);

    /// Follows the source pad's activation.
    void activate(bool active);

    /// Waits for room. Returns what downstream last answered.
    GstFlowReturn submit(BufferPtr buffer);
    /// Passes any event of the sink pad on, in its place in the stream.
    bool forward(EventPtr event);
    /// Waits until all has left and the worker is idle. False if a flush came first.
    bool drain();
    /// After a drain() that a flush cut short: waits until the work has noticed it.
    void awaitWorker();
    /// Forgets that the source pad was not linked.
    void relinked();

private:
    struct Entry {
        BufferPtr buffer;
        EventPtr event;
        bool done = false;
    };

    bool enqueue(Entry entry);
    bool forwardDrained(EventPtr event);
    void serve(const std::stop_token &closing);
    void pushNext();
    void interrupt();
    void awaitPush();
    void discard();
    void resume();
    /// Whether downstream has said that it takes no more buffers.
    bool halted() const { return flow_ != GST_FLOW_OK && flow_ != GST_FLOW_NOT_LINKED; }

    GstPad *srcPad_;
    Work work_;
    Push push_;

    std::mutex mutex_; // Guards what follows, up to worker_. Never held while pushing or working.
    std::condition_variable_any changed_;
    std::deque<Entry> entries_; // An entry leaves once it has been pushed.
    std::stop_source flush_;    // A stop is requested while flushing or inactive.
    bool active_ = false;
    bool working_ = false;
    std::thread::id pusher_; // Set during a push.
    GstFlowReturn flow_ = GST_FLOW_OK;

    std::jthread worker_;
};

} // namespace onnxinfer::gst
