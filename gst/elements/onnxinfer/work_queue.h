// Does work off the streaming thread, and keeps the stream in order.
#pragma once

#include "gst/elements/onnxinfer/backlog.h"

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace onnxinfer::gst {

/// Workers turn buffers into results while the source pad's task pushes the earlier ones, so that
/// the elements before and after run at the same time as the work. There is one for each lane.
class WorkQueue {
public:
    /// Turns the run's buffers into results, or into none if it fails or is stopped. `member` may
    /// be null. Returns whether another lane would fit. Must not throw.
    using Work =
        std::function<bool(Backlog::Run &run, Batch::Member *member, const std::stop_token &stop)>;
    /// Pushes a frame on the source pad. Must not throw.
    using Push = std::function<GstFlowReturn(Backlog::Entry frame)>;

    WorkQueue(GstPad *srcPad, Work work, Push push);

    /// Follows the source pad's activation.
    void activate(bool active);

    /// Only while the workers are idle.
    void schedule(Pacing pacing, std::shared_ptr<Turns> turns);
    /// As the Backlog's.
    unsigned capacity();
    bool isTooSlow();

    struct Submitted {
        /// What downstream last answered.
        GstFlowReturn flow = GST_FLOW_OK;
        /// There was no room, and the work was the reason.
        bool hasWaitedForWork = false;
    };
    /// Waits for room. `latency` is what the element reports.
    Submitted submit(Backlog::Entry frame, Clock::duration latency);
    /// Passes any event of the sink pad on, in its place in the stream.
    bool forward(EventPtr event);
    /// Waits until all has left and the workers are idle, and stops those whose frames have left
    /// without them. False if a flush came first.
    bool drain();
    /// Waits until what it holds now has left, unless downstream takes nothing for a second. For
    /// any thread.
    void finishUnlessBlocked();
    /// After a drain() that a flush cut short: waits until the work has noticed it.
    void awaitWorkers();
    /// Stops when the next flush or deactivation begins.
    std::stop_token flushToken();
    /// Forgets that the source pad was not linked.
    void relinked();

private:
    using Lock = std::unique_lock<std::mutex>;

    /// The one lane that is waiting for the model's threads.
    struct Asking {
        int lane;
        Turns::Ticket *ticket;
    };

    bool enqueue(Lock &lock, Backlog::Entry entry);
    bool forwardDrained(EventPtr event);
    void serve(int lane, const std::stop_token &closing);
    void takeTurn(Lock &lock, int lane);
    Turns::Request requestFor(int lane) const;
    bool awaitNext(Lock &lock);
    void pushNext();
    void interrupt();
    void stopRuns();
    void awaitPush();
    void discard();
    void resume();
    /// After any change that a thread may be waiting for.
    void notify();
    bool isIdle() const { return lanesAtWork_ == 0; }
    /// Whether downstream has said that it takes no more buffers.
    bool halted() const { return flow_ != GST_FLOW_OK && flow_ != GST_FLOW_NOT_LINKED; }

    GstPad *srcPad_;
    Work work_;
    Push push_;

    std::mutex mutex_; // Guards what follows. Never held while pushing or working.
    std::condition_variable_any changed_;
    Backlog backlog_;        // An entry leaves once it has been pushed.
    std::stop_source flush_; // A stop is requested while flushing or inactive.
    std::stop_source runs_;  // For those that are going on.
    bool active_ = false;
    std::shared_ptr<Turns> turns_;
    Turns::Account account_;
    std::optional<Asking> asking_;
    int lanesAtWork_ = 0; // From asking for a turn until giving it back.
    int drains_ = 0;
    bool hasPrerolled_ = false;
    uint64_t pushes_ = 0;
    std::thread::id pusher_; // Set during a push.
    GstFlowReturn flow_ = GST_FLOW_OK;
    std::vector<std::jthread> workers_;
};

} // namespace onnxinfer::gst
