#include "gst/elements/onnxinfer/work_queue.h"

#include "engine/runtime/thread_pool.h"

#include <algorithm>
#include <cassert>
#include <optional>
#include <pthread.h>

namespace onnxinfer::gst {

WorkQueue::WorkQueue(GstPad *srcPad, Work work, Push push)
    : srcPad_(srcPad), work_(std::move(work)), push_(std::move(push))
{
    flush_.request_stop();
}

void WorkQueue::activate(bool active)
{
    {
        const std::scoped_lock lock(mutex_);
        active_ = active;
    }
    // The task lives as long as the pad is active and sleeps through flushes, so that a flush from
    // another thread has nothing to start or stop.
    if (active) {
        resume();
        const auto task = [](void *self) { static_cast<WorkQueue *>(self)->pushNext(); };
        require(gst_pad_start_task(srcPad_, task, this, nullptr), "cannot start a thread");
    } else {
        interrupt();
        gst_pad_stop_task(srcPad_);
        workers_.clear(); // Nothing adds to them while flushing.
        discard();
    }
}

void WorkQueue::schedule(Pacing pacing, std::shared_ptr<Turns> turns)
{
    const std::scoped_lock lock(mutex_);
    assert(isIdle());
    backlog_.pace(std::move(pacing));
    if (turns != turns_)
        account_ = {};
    turns_ = std::move(turns);
}

unsigned WorkQueue::capacity()
{
    const std::scoped_lock lock(mutex_);
    return backlog_.capacity();
}

bool WorkQueue::isTooSlow()
{
    const std::scoped_lock lock(mutex_);
    return backlog_.isTooSlow();
}

WorkQueue::Submitted WorkQueue::submit(Backlog::Entry frame, Clock::duration latency)
{
    Lock lock(mutex_);
    backlog_.allowFor(latency);
    if (frame.items > 0) {
        backlog_.expect();
        notify();
    }
    const bool mustWait = backlog_.isHeldUpByWork(Clock::now());
    return {enqueue(lock, std::move(frame)) ? flow_ : GST_FLOW_FLUSHING, mustWait};
}

bool WorkQueue::forward(EventPtr event)
{
    switch (GST_EVENT_TYPE(event.get())) {
    case GST_EVENT_FLUSH_START: interrupt(); return gst_pad_push_event(srcPad_, event.release());
    case GST_EVENT_FLUSH_STOP: {
        // No start need have come first.
        interrupt();
        awaitPush();
        const bool pushed = gst_pad_push_event(srcPad_, event.release());
        discard();
        resume();
        return pushed;
    }
    case GST_EVENT_STREAM_START:
    case GST_EVENT_CAPS:
    case GST_EVENT_SEGMENT:
    case GST_EVENT_EOS: return forwardDrained(std::move(event));
    default: break;
    }
    if (!hasFlag(event.get(), GST_EVENT_TYPE_SERIALIZED))
        return gst_pad_push_event(srcPad_, event.release());
    Lock lock(mutex_);
    return enqueue(lock, {.event = std::move(event), .arrival = Clock::now()});
}

bool WorkQueue::drain()
{
    Lock lock(mutex_);
    ++drains_;
    notify();
    changed_.wait(lock, [&] { return backlog_.isEmpty() || flush_.stop_requested(); });
    --drains_;
    stopRuns();
    changed_.wait(lock, [&] { return isIdle() || flush_.stop_requested(); });
    return !flush_.stop_requested();
}

void WorkQueue::finishUnlessBlocked()
{
    constexpr std::chrono::seconds patience(1);
    Lock lock(mutex_);
    ++drains_;
    notify();
    // A paused sink holds its frame until the application acts, perhaps on this very error.
    const auto last = backlog_.newest();
    const auto isOver = [&] { return !backlog_.holds(last) || flush_.stop_requested(); };
    for (bool isBlocked = false; !isBlocked && !isOver();) {
        const bool wasPushing = pusher_ != std::thread::id();
        const uint64_t pushes = pushes_;
        changed_.wait_for(lock, patience, [&] { return isOver() || pushes_ != pushes; });
        isBlocked = wasPushing && pushes_ == pushes;
    }
    --drains_;
}

std::stop_token WorkQueue::flushToken()
{
    const std::scoped_lock lock(mutex_);
    return flush_.get_token();
}

void WorkQueue::awaitWorkers()
{
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return isIdle(); });
}

void WorkQueue::relinked()
{
    const std::scoped_lock lock(mutex_);
    if (flow_ == GST_FLOW_NOT_LINKED)
        flow_ = GST_FLOW_OK;
}

bool WorkQueue::enqueue(Lock &lock, Backlog::Entry entry)
{
    changed_.wait(lock, [&] { return backlog_.hasRoom(Clock::now()) || flush_.stop_requested(); });
    if (flush_.stop_requested())
        return false;
    for (int lane = std::ssize(workers_); lane < backlog_.lanes(); ++lane)
        workers_.emplace_back(
            [this, lane](const std::stop_token &closing) { serve(lane, closing); });
    if (entry.event || !halted()) {
        backlog_.add(std::move(entry));
        notify();
    }
    return true;
}

bool WorkQueue::forwardDrained(EventPtr event)
{
    if (!drain())
        return false;
    GstFlowReturn flow = GST_FLOW_OK;
    {
        const std::scoped_lock lock(mutex_);
        if (flow_ == GST_FLOW_EOS)
            flow_ = GST_FLOW_OK; // It held for the segment that ends here.
        flow = flow_;
    }
    // As in a queue: after its last buffers, the source cannot hear of a failure and post it.
    if (GST_EVENT_TYPE(event.get()) == GST_EVENT_EOS &&
        (flow == GST_FLOW_NOT_LINKED || flow < GST_FLOW_EOS))
        GST_ELEMENT_FLOW_ERROR(GST_PAD_PARENT(srcPad_), flow);
    return gst_pad_push_event(srcPad_, event.release());
}

Turns::Request WorkQueue::requestFor(int lane) const
{
    if (flush_.stop_requested() || lane >= backlog_.lanes())
        return {};
    return backlog_.requestFor(lane,
                               drains_ > 0 || !hasPrerolled_ || !backlog_.hasRoom(Clock::now()));
}

void WorkQueue::notify()
{
    if (asking_)
        asking_->ticket->revise(requestFor(asking_->lane));
    changed_.notify_all();
}

void WorkQueue::serve(int lane, const std::stop_token &closing)
{
    pthread_setname_np(pthread_self(), "onnxinfer-lane");
    Lock lock(mutex_);
    while (changed_.wait(lock, closing, [&] { return !asking_ && requestFor(lane).items > 0; })) {
        ++lanesAtWork_;
        takeTurn(lock, lane);
        --lanesAtWork_;
        notify();
    }
}

void WorkQueue::takeTurn(Lock &lock, int lane)
{
    // The frames are chosen only once the turn has come, so that they are the newest by then.
    Turns::Ticket ticket(*turns_, account_, requestFor(lane));
    asking_ = {lane, &ticket};
    lock.unlock();
    const bool isGranted = ticket.await();
    lock.lock();
    asking_.reset();
    if (!isGranted || flush_.stop_requested())
        return;
    Backlog::Run run = backlog_.begin(lane, ticket.threads(), Clock::now());
    if (run.entries.empty())
        return;

    const std::stop_token stop = runs_.get_token();
    const Team::Limit limit(run.threads);
    notify();
    lock.unlock();
    const bool memoryToSpare = work_(run, ticket.member(), stop);
    lock.lock();
    backlog_.finish(run, memoryToSpare, Clock::now());
}

/// Until the first entry may leave. Returns false if the pad is no longer active.
bool WorkQueue::awaitNext(Lock &lock)
{
    while (active_) {
        Backlog::Entry *first =
            flush_.stop_requested() || backlog_.isEmpty() ? nullptr : &backlog_.first();
        if (first && !first->isUnfinished())
            return true;
        if (!first || first->deadline == kNoDeadline) {
            changed_.wait(lock);
        } else if (const Clock::time_point deadline = first->deadline; Clock::now() < deadline) {
            changed_.wait_until(lock, deadline);
        } else {
            first->state = Backlog::State::Late;
            notify();
        }
    }
    return false;
}

void WorkQueue::pushNext()
{
    Lock lock(mutex_);
    if (!awaitNext(lock))
        return;

    const std::stop_token flush = flush_.get_token();
    pusher_ = std::this_thread::get_id();
    Backlog::Entry entry = std::move(backlog_.first());
    const bool wanted = !halted();
    hasPrerolled_ |= entry.buffer != nullptr;
    std::optional<GstFlowReturn> flow;
    lock.unlock();
    if (entry.event)
        gst_pad_push_event(srcPad_, entry.event.release());
    else if (entry.buffer && wanted)
        flow = push_(std::exchange(entry, {}));
    entry = {};
    lock.lock();

    pusher_ = {};
    ++pushes_;
    if (!flush.stop_requested()) {
        flow_ = flow.value_or(flow_);
        backlog_.removeFirst();
    }
    notify();
}

void WorkQueue::awaitPush()
{
    // An application may seek from a callback inside the push.
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] {
        return pusher_ == std::thread::id() || pusher_ == std::this_thread::get_id();
    });
}

void WorkQueue::interrupt()
{
    const std::scoped_lock lock(mutex_);
    flush_.request_stop();
    stopRuns();
    notify();
}

void WorkQueue::stopRuns()
{
    if (!isIdle())
        std::exchange(runs_, {}).request_stop();
}

void WorkQueue::discard()
{
    awaitWorkers();
    Lock lock(mutex_);
    const auto entries = backlog_.takeAll();
    lock.unlock();
    // Upstream will not send these again.
    for (const auto &entry : entries) {
        if (entry->event && hasFlag(entry->event.get(), GST_EVENT_TYPE_STICKY))
            gst_pad_store_sticky_event(srcPad_, entry->event.get());
    }
}

void WorkQueue::resume()
{
    const std::scoped_lock lock(mutex_);
    if (active_ && flush_.stop_requested()) {
        flush_ = {};
        hasPrerolled_ = false;
        flow_ = GST_FLOW_OK;
    }
}

} // namespace onnxinfer::gst
