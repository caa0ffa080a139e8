// Ending a long computation early.
#pragma once

#include <stop_token>

namespace onnxinfer {

/// No Error, so it passes every handler up to the run's entry point.
struct Interrupted {};

/// While it lives, a request on `stop` interrupts this thread.
class Interruptible {
public:
    explicit Interruptible(const std::stop_token &stop);
    ~Interruptible();
    Interruptible(const Interruptible &) = delete;
    Interruptible &operator=(const Interruptible &) = delete;

    /// The innermost one's token, or one that never stops.
    static const std::stop_token &token();

private:
    const std::stop_token *outer_;
};

/// For a loop whose length the size of its operands does not bound.
inline void throwIfInterrupted()
{
    if (Interruptible::token().stop_requested())
        throw Interrupted();
}

} // namespace onnxinfer
