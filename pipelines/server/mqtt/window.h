// The requests that the broker has not answered yet.
#pragma once

#include "pipelines/server/mqtt/request.h"
#include "pipelines/server/support/waiting.h"

#include <deque>

namespace onnxinfer::server::mqtt {

/// It holds about what the link carries in a second, so that an event waits no longer than that
/// behind what was sent before it.
class Window {
public:
    struct Entry {
        int id = 0;
        /// Without its payload.
        Request request;
        /// With those that went just before it, and that get no answer of their own.
        size_t bytes = 0;
        /// Nothing may follow it until it is answered.
        bool isAlone = false;
        Clock::time_point sent = Clock::now();
    };

    void add(Entry entry);
    /// Nothing if there is no such request.
    std::optional<Entry> answer(int id);

    bool hasRoom();
    /// How long after it was sent, or after the answer before it, the oldest may still be on its
    /// way over the slowest link that is supported.
    Clock::duration travelTime() const;
    /// The oldest first.
    const std::deque<Entry> &entries() const { return entries_; }

private:
    void forgetOldAnswers();

    std::deque<Entry> entries_;
    size_t bytes_ = 0;
    /// When, and for how many bytes.
    std::deque<std::pair<Clock::time_point, size_t>> answers_;
    size_t answeredBytes_ = 0;
};

} // namespace onnxinfer::server::mqtt
