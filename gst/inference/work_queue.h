// Does work off the streaming thread, and keeps the stream in order.
#pragma once

#include "engine/runtime/lane_scheduler.h"
#include "gst/core/handles.h"

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>

namespace onnxinfer::gst {

/// Workers turn buffers into results while the source pad's task pushes the earlier ones, so that
/// the elements before and after run at the same time as the work. There is one for each lane.
class WorkQueue {
public:
    struct Result {
        /// Null if the work failed or was stopped.
        BufferPtr buffer;
        /// Whether another lane would fit.
        bool memoryToSpare = false;
    };

    /// Must not throw.
    using Work = std::function<Result(BufferPtr input, int lane, const std::stop_token &stop)>;
    /// Pushes a result on the source pad. Must not throw.
    using Push = std::function<GstFlowReturn(BufferPtr result)>;

    WorkQueue(GstPad *srcPad, Work work, Push push);

    /// Follows the source pad's activation.
    void activate(bool active);

    /// Only while the workers are idle.
    void schedule(LaneScheduler scheduler);
    /// The most buffers that it holds.
    unsigned capacity();

    /// Waits for room. Returns what downstream last answered. A buffer that `isEmpty` takes no
    /// time, so it is no sign of falling behind.
    GstFlowReturn submit(BufferPtr buffer, bool isEmpty);
    /// Passes any event of the sink pad on, in its place in the stream.
    bool forward(EventPtr event);
    /// Waits until all has left and the workers are idle. False if a flush came first.
    bool drain();
    /// After a drain() that a flush cut short: waits until the work has noticed it.
    void awaitWorkers();
    /// Stops when the next flush or deactivation begins.
    std::stop_token flushToken();
    /// Forgets that the source pad was not linked.
    void relinked();

private:
    struct Entry {
        BufferPtr buffer;
        EventPtr event;
        bool isEmpty = false;
        bool begun = false;
        bool done = false;
    };

    bool enqueue(Entry entry);
    bool forwardDrained(EventPtr event);
    void serve(int lane, const std::stop_token &closing);
    void pushNext();
    void interrupt();
    void awaitPush();
    void discard();
    void resume();
    /// One in work in each lane, one waiting and one being pushed.
    size_t room() const { return scheduler_.lanes() + 2; }
    /// Whether downstream has said that it takes no more buffers.
    bool halted() const { return flow_ != GST_FLOW_OK && flow_ != GST_FLOW_NOT_LINKED; }

    GstPad *srcPad_;
    Work work_;
    Push push_;

    std::mutex mutex_; // Guards what follows. Never held while pushing or working.
    std::condition_variable_any changed_;
    std::deque<Entry> entries_; // An entry leaves once it has been pushed.
    std::stop_source flush_;    // A stop is requested while flushing or inactive.
    bool active_ = false;
    LaneScheduler scheduler_{1, false};
    std::thread::id pusher_; // Set during a push.
    GstFlowReturn flow_ = GST_FLOW_OK;
    std::vector<std::jthread> workers_;
};

} // namespace onnxinfer::gst
