#include "gst/inference/work_queue.h"

#include <algorithm>
#include <optional>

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
        worker_ = std::jthread([this](const std::stop_token &closing) { serve(closing); });
        const auto task = [](void *self) { static_cast<WorkQueue *>(self)->pushNext(); };
        require(gst_pad_start_task(srcPad_, task, this, nullptr), "cannot start a thread");
    } else {
        interrupt();
        gst_pad_stop_task(srcPad_);
        worker_ = {};
        discard();
    }
}

GstFlowReturn WorkQueue::submit(BufferPtr buffer)
{
    if (!enqueue({.buffer = std::move(buffer)}))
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
                   ? enqueue({.event = std::move(event), .done = true})
                   : gst_pad_push_event(srcPad_, event.release());
    }
}

bool WorkQueue::drain()
{
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return entries_.empty() || flush_.stop_requested(); });
    return !flush_.stop_requested();
}

void WorkQueue::awaitWorker()
{
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [&] { return !working_; });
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
    changed_.wait(lock, [&] { return entries_.size() < kCapacity || flush_.stop_requested(); });
    if (flush_.stop_requested())
        return false;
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

void WorkQueue::serve(const std::stop_token &closing)
{
    std::unique_lock lock(mutex_);
    const auto next = [&] { return std::ranges::find(entries_, false, &Entry::done); };
    while (changed_.wait(lock, closing,
                         [&] { return !flush_.stop_requested() && next() != entries_.end(); })) {
        Entry &entry = *next(); // A deque's other changes leave it in place.
        const std::stop_token stop = flush_.get_token();
        working_ = true;
        lock.unlock();
        entry.buffer = work_(std::move(entry.buffer), stop);
        lock.lock();
        working_ = false;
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
    awaitWorker();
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
