#include "gst/inference/work_queue.h"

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

void WorkQueue::schedule(LaneScheduler scheduler)
{
    const std::scoped_lock lock(mutex_);
    assert(scheduler_.isIdle());
    scheduler_ = std::move(scheduler);
}

unsigned WorkQueue::capacity()
{
    const std::scoped_lock lock(mutex_);
    return room();
}

GstFlowReturn WorkQueue::submit(BufferPtr buffer, bool isEmpty)
{
    if (!enqueue({.buffer = std::move(buffer), .isEmpty = isEmpty}))
        return GST_FLOW_FLUSHING;
    const std::scoped_lock lock(mutex_);
    return flow_;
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
    default:
        return hasFlag(event.get(), GST_EVENT_TYPE_SERIALIZED)
                   ? enqueue({.event = std::move(event), .begun = true, .done = true})
                   : gst_pad_push_event(srcPad_, event.release());
    }
}

bool WorkQueue::drain()
{
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return entries_.empty() || flush_.stop_requested(); });
    return !flush_.stop_requested();
}

std::stop_token WorkQueue::flushToken()
{
    const std::scoped_lock lock(mutex_);
    return flush_.get_token();
}

void WorkQueue::awaitWorkers()
{
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return scheduler_.isIdle(); });
}

void WorkQueue::relinked()
{
    const std::scoped_lock lock(mutex_);
    if (flow_ == GST_FLOW_NOT_LINKED)
        flow_ = GST_FLOW_OK;
}

bool WorkQueue::enqueue(Entry entry)
{
    std::unique_lock lock(mutex_);
    if (entry.buffer && !entry.isEmpty) {
        scheduler_.arrive(static_cast<int>(std::ranges::count_if(
            entries_, [](const Entry &earlier) { return !earlier.done && !earlier.isEmpty; })));
        changed_.notify_all();
    }
    changed_.wait(lock, [&] { return entries_.size() < room() || flush_.stop_requested(); });
    if (flush_.stop_requested())
        return false;
    for (int lane = std::ssize(workers_); lane < scheduler_.lanes(); ++lane)
        workers_.emplace_back(
            [this, lane](const std::stop_token &closing) { serve(lane, closing); });
    if (entry.event || !halted()) {
        entries_.push_back(std::move(entry));
        changed_.notify_all();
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

void WorkQueue::serve(int lane, const std::stop_token &closing)
{
    pthread_setname_np(pthread_self(), "onnxinfer-lane");
    std::unique_lock lock(mutex_);
    const auto next = [&] { return std::ranges::find(entries_, false, &Entry::begun); };
    while (changed_.wait(lock, closing, [&] {
        return !flush_.stop_requested() && next() != entries_.end() &&
               scheduler_.threadsFor(lane) > 0;
    })) {
        Entry &entry = *next(); // A deque's other changes leave it in place.
        entry.begun = true;
        BufferPtr input = std::move(entry.buffer);
        const std::stop_token stop = flush_.get_token();
        const Team::Limit limit(scheduler_.begin(lane));
        lock.unlock();
        Result result = work_(std::move(input), lane, stop);
        lock.lock();
        scheduler_.finish(lane, result.memoryToSpare && result.buffer && !entry.isEmpty);
        entry.buffer = std::move(result.buffer);
        entry.done = true;
        changed_.notify_all();
    }
}

void WorkQueue::pushNext()
{
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] {
        return !active_ || (!flush_.stop_requested() && !entries_.empty() && entries_.front().done);
    });
    if (!active_)
        return;

    const std::stop_token flush = flush_.get_token();
    pusher_ = std::this_thread::get_id();
    Entry entry = std::move(entries_.front());
    const bool wanted = !halted();
    std::optional<GstFlowReturn> flow;
    lock.unlock();
    if (entry.event)
        gst_pad_push_event(srcPad_, entry.event.release());
    else if (entry.buffer && wanted)
        flow = push_(std::move(entry.buffer));
    entry = {};
    lock.lock();

    pusher_ = {};
    if (!flush.stop_requested()) {
        flow_ = flow.value_or(flow_);
        entries_.pop_front();
    }
    changed_.notify_all();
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
    changed_.notify_all();
}

void WorkQueue::discard()
{
    awaitWorkers();
    std::deque<Entry> entries;
    {
        const std::scoped_lock lock(mutex_);
        entries.swap(entries_);
    }
    // Upstream will not send these again.
    for (const Entry &entry : entries) {
        if (entry.event && hasFlag(entry.event.get(), GST_EVENT_TYPE_STICKY))
            gst_pad_store_sticky_event(srcPad_, entry.event.get());
    }
}

void WorkQueue::resume()
{
    const std::scoped_lock lock(mutex_);
    if (active_ && flush_.stop_requested()) {
        flush_ = {};
        flow_ = GST_FLOW_OK;
    }
}

} // namespace onnxinfer::gst
