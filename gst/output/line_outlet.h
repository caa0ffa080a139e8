// The source pad of an element that writes a log.
#pragma once

#include "gst/core/handles.h"

#include <atomic>
#include <condition_variable>
#include <deque>
#include <mutex>
#include <optional>
#include <variant>

namespace onnxinfer::gst {

/// Sends lines and events downstream, and keeps a seek from erasing the lines sent before it.
///
/// filesink answers a flush by truncating its file and dropping what it has buffered, so once a
/// file has lines, flushes stop here. But a flush is also what frees upstream's thread from a
/// paused sink; towards a file we therefore push from a task, and upstream waits here instead.
/// A sink that has seen EOS goes on only after a flush, so we rewind it first to make that
/// harmless.
///
/// Towards any other sink everything passes straight through.
class LineOutlet {
public:
    explicit LineOutlet(GstPad *pad) : pad_(pad) {}

    void activate(bool active);

    /// How many lines came before the next one. Only for the streaming thread.
    uint64_t lines() const { return lines_; }
    GstFlowReturn push(BufferPtr line);
    bool push(EventPtr event);

private:
    using Item = std::variant<BufferPtr, EventPtr>;
    enum class Destination : uint8_t { Unknown, File, Other };

    bool leadsToFile();
    bool startFlush(EventPtr event);
    bool stopFlush(EventPtr event);
    void sendNext();
    bool idle() const { return queue_.empty() && !sending_; }

    GstPad *pad_;
    std::atomic<Destination> destination_ = Destination::Unknown;
    std::atomic<uint64_t> lines_ = 0;
    std::atomic<bool> sentWhilePlaying_ = false;

    std::mutex mutex_; // Guards all below. Never held while calling downstream.
    std::condition_variable changed_;
    /// At most one line, and the events around it.
    std::deque<Item> queue_;
    GstFlowReturn flow_ = GST_FLOW_OK;
    bool active_ = false;
    bool sending_ = false;
    bool flushing_ = false;
    bool flushForwarded_ = false;
    bool ended_ = false; ///< EOS has left the queue.
    bool rewinding_ = false;
    std::optional<uint64_t> resumeAt_; ///< The end of a rewound file.
};

} // namespace onnxinfer::gst
