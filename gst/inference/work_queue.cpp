#include "gst/inference/work_queue.h"

#include <algorithm>
#include <optional>

namespace onnxinfer::gst {

WorkQueue::WorkQueue(GstPad *srcPad, Work work) : srcPad_(srcPad), work_(std::move(work))
{
    flush_.request_stop();
}

void WorkQueue::activate(bool active)
{
    if (active) {
        worker_ = std::jthread([this](const std::stop_token &closing) { serve(closing); });
        require(resume(), "cannot start a thread");
        return;
    }
    interrupt();
    gst_pad_stop_task(srcPad_);
    worker_ = {};
    discard();
}

GstFlowReturn WorkQueue::submit(BufferPtr buffer)
{
    if (!enqueue({.buffer = std::move(buffer)}))
        return GST_FLOW_FLUSHING;
    const std::scoped_lock lock(mutex_);
    flowReturned_ = flow_ != GST_FLOW_OK;
    return flow_;
}

bool WorkQueue::forward(EventPtr event)
{
    switch (GST_EVENT_TYPE(event.get())) {
    case GST_EVENT_FLUSH_START: {
        interrupt();
        const bool pushed = gst_pad_push_event(srcPad_, event.release());
        gst_pad_pause_task(srcPad_);
        return pushed;
    }
    case GST_EVENT_FLUSH_STOP: {
        // No start need have come first.
        interrupt();
        gst_pad_pause_task(srcPad_);
        const bool pushed = gst_pad_push_event(srcPad_, event.release());
        discard();
        return gst_pad_is_active(srcPad_) && resume() && pushed;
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
    GstFlowReturn unheard = GST_FLOW_OK;
    {
        const std::scoped_lock lock(mutex_);
        if (flow_ == GST_FLOW_EOS)
            flow_ = GST_FLOW_OK; // It held for the segment that ends here.
        if (GST_EVENT_TYPE(event.get()) == GST_EVENT_EOS && !flowReturned_)
            unheard = flow_;
    }
    // The source posts this error, but only if one of its buffers came after the failure.
    if (unheard == GST_FLOW_NOT_LINKED || unheard < GST_FLOW_EOS)
        GST_ELEMENT_FLOW_ERROR(GST_PAD_PARENT(srcPad_), unheard);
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
    const std::stop_token flush = flush_.get_token();
    changed_.wait(lock, [&] {
        return flush.stop_requested() || (!entries_.empty() && entries_.front().done);
    });
    if (flush.stop_requested()) {
        // Under the lock, so that it cannot undo a resume().
        if (flush_.stop_requested())
            gst_pad_pause_task(srcPad_);
        return;
    }

    Entry entry = std::move(entries_.front());
    const bool wanted = !halted();
    std::optional<GstFlowReturn> flow;
    lock.unlock();
    if (entry.event)
        gst_pad_push_event(srcPad_, entry.event.release());
    else if (entry.buffer && wanted)
        flow = gst_pad_push(srcPad_, entry.buffer.release());
    entry = {};
    lock.lock();

    // A flush from inside the push has already emptied the queue.
    if (flush.stop_requested())
        return;
    flow_ = flow.value_or(flow_);
    entries_.pop_front();
    changed_.notify_all();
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

bool WorkQueue::resume()
{
    {
        const std::scoped_lock lock(mutex_);
        flush_ = {};
        flow_ = GST_FLOW_OK;
        flowReturned_ = false;
    }
    return gst_pad_start_task(
        srcPad_, [](void *self) { static_cast<WorkQueue *>(self)->pushNext(); }, this, nullptr);
}

} // namespace onnxinfer::gst
