// Memory that an accelerator holds, and what happens when it stops working.
#pragma once

#include <cstddef>
#include <span>
#include <stdexcept>

namespace onnxinfer {

/// An accelerator is missing, full or lost. No Error, since the model is not at fault: it passes
/// every handler up to the one that turns to the CPU.
class DeviceFailure : public std::runtime_error {
public:
    using std::runtime_error::runtime_error;
};

/// One that the device may be over once its partitions are compiled again.
class DeviceCrash : public DeviceFailure {
public:
    using DeviceFailure::DeviceFailure;
};

/// A place in an accelerator's memory. Only that accelerator knows more about it.
class DeviceBytes {
public:
    virtual ~DeviceBytes() = default;

    /// Waits for whatever is writing them. May throw DeviceFailure.
    virtual void read(std::span<std::byte> destination) const = 0;
};

} // namespace onnxinfer
