// A lock for work that may take minutes, such as a vendor's compiler.
#pragma once

#include "engine/base/interruption.h"

#include <condition_variable>
#include <mutex>

namespace onnxinfer {

/// lock() throws Interrupted if its thread is interrupted while it waits.
class InterruptibleMutex {
public:
    void lock()
    {
        std::unique_lock guard(mutex_);
        if (!freed_.wait(guard, Interruptible::token(), [this] { return !isHeld_; }))
            throw Interrupted();
        isHeld_ = true;
    }

    void unlock()
    {
        const std::scoped_lock guard(mutex_);
        isHeld_ = false;
        freed_.notify_all();
    }

private:
    std::mutex mutex_; // Guards isHeld_.
    std::condition_variable_any freed_;
    bool isHeld_ = false;
};

} // namespace onnxinfer
