#include "gst/output/line_outlet.h"

#include <utility>

namespace onnxinfer::gst {
namespace {

bool isEos(const std::variant<BufferPtr, EventPtr> &item)
{
    const auto *event = std::get_if<EventPtr>(&item);
    return event && GST_EVENT_TYPE(event->get()) == GST_EVENT_EOS;
}

bool peerWritesFile(GstPad *pad)
{
    const QueryPtr query(gst_query_new_uri());
    char *uri = nullptr;
    if (gst_pad_peer_query(pad, query.get()))
        gst_query_parse_uri(query.get(), &uri);
    return uri && gst_uri_has_protocol(StringPtr(uri).get(), "file");
}

std::optional<uint64_t> filePosition(GstPad *pad)
{
    gint64 bytes = 0;
    if (!gst_pad_peer_query_position(pad, GST_FORMAT_BYTES, &bytes) || bytes <= 0)
        return std::nullopt;
    return bytes;
}

bool seekFile(GstPad *pad, uint64_t position)
{
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_BYTES);
    segment.start = position;
    return gst_pad_push_event(pad, gst_event_new_segment(&segment));
}

/// Moves filesink to its file's start, where a flush truncates nothing, and returns where it was.
std::optional<uint64_t> rewindFile(GstPad *pad)
{
    // With anything in between, the file may have other writers.
    const ObjectPtr<GstPad> peer(gst_pad_get_peer(pad));
    const ObjectPtr<GstElement> next(peer ? gst_pad_get_parent_element(peer.get()) : nullptr);
    if (!next || GST_IS_BIN(next.get()) ||
        !GST_OBJECT_FLAG_IS_SET(next.get(), GST_ELEMENT_FLAG_SINK))
        return std::nullopt;

    const QueryPtr query(gst_query_new_seeking(GST_FORMAT_BYTES));
    gboolean seekable = FALSE;
    if (gst_pad_peer_query(pad, query.get()))
        gst_query_parse_seeking(query.get(), nullptr, &seekable, nullptr, nullptr);
    const std::optional<uint64_t> end = filePosition(pad);
    return seekable && end && seekFile(pad, 0) ? end : std::nullopt;
}

} // namespace

void LineOutlet::activate(bool active)
{
    {
        const std::scoped_lock lock(mutex_);
        active_ = active;
        flushing_ = !active;
        flushForwarded_ = false;
        ended_ = false;
        resumeAt_.reset();
        queue_.clear();
        flow_ = GST_FLOW_OK;
    }
    changed_.notify_all();
    if (!active) {
        gst_pad_stop_task(pad_);
        return;
    }
    destination_ = Destination::Unknown;
    lines_ = 0;
    sentWhilePlaying_ = false;
}

GstFlowReturn LineOutlet::push(BufferPtr line)
{
    if (!leadsToFile()) {
        const GstFlowReturn flow = gst_pad_push(pad_, line.release());
        lines_ += flow != GST_FLOW_FLUSHING;
        return flow;
    }

    if (!sentWhilePlaying_) {
        GstElement *element = GST_PAD_PARENT(pad_);
        GST_OBJECT_LOCK(element);
        sentWhilePlaying_ = GST_STATE(element) == GST_STATE_PLAYING;
        GST_OBJECT_UNLOCK(element);
    }
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return flushing_ || idle(); });
    if (flushing_)
        return GST_FLOW_FLUSHING;
    queue_.emplace_back(std::move(line));
    ++lines_;
    changed_.notify_all();
    changed_.wait(lock, [this] { return flushing_ || idle(); });
    return flushing_ ? GST_FLOW_FLUSHING : flow_;
}

bool LineOutlet::push(EventPtr event)
{
    const GstEventType type = GST_EVENT_TYPE(event.get());
    if (type == GST_EVENT_FLUSH_START)
        return startFlush(std::move(event));
    if (type == GST_EVENT_FLUSH_STOP)
        return stopFlush(std::move(event));
    const bool serialized = (gst_event_type_get_flags(type) & GST_EVENT_TYPE_SERIALIZED) != 0;
    if (destination_ != Destination::File || !serialized)
        return gst_pad_push_event(pad_, event.release());

    const std::scoped_lock lock(mutex_);
    if (flushing_)
        return false;
    queue_.emplace_back(std::move(event));
    changed_.notify_all();
    return true;
}

bool LineOutlet::leadsToFile()
{
    if (destination_ == Destination::Unknown) {
        const auto task = [](void *self) { static_cast<LineOutlet *>(self)->sendNext(); };
        const bool file = peerWritesFile(pad_);

        // Under the lock, so that a task cannot start after deactivation has looked for one.
        const std::scoped_lock lock(mutex_);
        const bool started = file && active_ && gst_pad_start_task(pad_, task, this, nullptr);
        destination_ = started ? Destination::File : Destination::Other;
    }
    return destination_ == Destination::File;
}

bool LineOutlet::startFlush(EventPtr event)
{
    // A seek before playback must still discard the line that prerolled. The position alone does
    // not tell, because a queue on the way subtracts its backlog from it.
    const bool fileHasLines =
        destination_ == Destination::File && (sentWhilePlaying_ || filePosition(pad_));

    std::unique_lock lock(mutex_);
    flushing_ = true;
    changed_.wait(lock, [this] { return !rewinding_; });
    const bool forward = !fileHasLines || ended_;
    flushForwarded_ |= forward;
    std::erase_if(queue_, [forward](const Item &item) {
        return isEos(item) || (forward && std::holds_alternative<BufferPtr>(item));
    });
    changed_.notify_all();
    lock.unlock();
    return !forward || gst_pad_push_event(pad_, event.release());
}

bool LineOutlet::stopFlush(EventPtr event)
{
    const bool file = destination_ == Destination::File;
    bool handled = true;
    std::unique_lock lock(mutex_);
    if (std::exchange(flushForwarded_, false) || !file) {
        changed_.wait(lock, [this] { return !sending_; });
        ended_ = false;
        const std::optional<uint64_t> end = std::exchange(resumeAt_, std::nullopt);
        lock.unlock();
        handled = gst_pad_push_event(pad_, event.release());
        if (end)
            seekFile(pad_, *end);
        else if (file)
            lines_ = 0;
        lock.lock();
    }
    flushing_ = !active_;
    changed_.notify_all();
    return handled;
}

void LineOutlet::sendNext()
{
    std::unique_lock lock(mutex_);
    changed_.wait(lock, [this] { return !active_ || (!flushing_ && !queue_.empty()); });
    if (!active_)
        return;
    Item item = std::move(queue_.front());
    queue_.pop_front();
    sending_ = true;
    if (isEos(item) && !ended_) {
        ended_ = rewinding_ = true;
        lock.unlock();
        const std::optional<uint64_t> end = rewindFile(pad_);
        lock.lock();
        resumeAt_ = end;
        rewinding_ = false;
        changed_.notify_all();
    }
    GstFlowReturn flow = flow_;
    lock.unlock();

    if (auto *line = std::get_if<BufferPtr>(&item))
        flow = gst_pad_push(pad_, line->release());
    else
        gst_pad_push_event(pad_, std::get<EventPtr>(item).release());

    lock.lock();
    flow_ = flow;
    sending_ = false;
    changed_.notify_all();
}

} // namespace onnxinfer::gst
