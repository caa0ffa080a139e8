// From a pipeline's threads to Python's, so that the former never need the GIL.
#pragma once

#include "python/native/frame.h"

#include <condition_variable>
#include <deque>
#include <variant>

namespace onnxinfer::python {

/// Safe to use from any thread.
class Mailbox {
public:
    static constexpr size_t kMostFrames = 2;

    struct NothingYet {};
    struct Warning {
        std::string text;
    };
    struct End {
        std::optional<std::string> error;
    };
    using Item = std::variant<NothingYet, Warning, Frame, End>;

    /// From now on, a frame that is not taken in time gives way, and leaves its events to the next.
    void keepNewest();

    /// Otherwise, this waits for room.
    void put(Frame frame);
    /// Neither waits nor displaces a frame.
    void putLast(Frame frame);
    void warn(std::string text);
    /// Only the first counts. It comes after the frames that are waiting.
    void end(std::optional<std::string> error = {});
    /// Ends at once, and drops all that is waiting.
    void close();

    Item take(std::chrono::milliseconds patience);

private:
    std::mutex mutex_; // Guards what follows.
    std::condition_variable changed_;
    bool keepsNewest_ = false;
    std::deque<Warning> warnings_;
    std::deque<Frame> frames_;
    std::optional<End> end_;
};

} // namespace onnxinfer::python
