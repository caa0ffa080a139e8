// Owning a file descriptor.
#pragma once

#include "engine/base/device_bytes.h"

#include <cerrno>
#include <string>
#include <system_error>
#include <unistd.h>
#include <utility>

namespace onnxinfer::npu {

class Descriptor {
public:
    explicit Descriptor(int number = -1) : number_(number) {}
    Descriptor(Descriptor &&other) noexcept : number_(std::exchange(other.number_, -1)) {}
    Descriptor &operator=(Descriptor &&other) noexcept
    {
        std::swap(number_, other.number_);
        return *this;
    }
    ~Descriptor()
    {
        if (number_ >= 0)
            close(number_);
    }

    int get() const { return number_; }
    explicit operator bool() const { return number_ >= 0; }

private:
    int number_;
};

/// Throws DeviceFailure with errno's meaning. `action` completes "cannot ...".
inline void requireSystem(bool succeeded, const std::string &action)
{
    if (!succeeded)
        throw DeviceFailure("cannot " + action + ": " + std::generic_category().message(errno));
}

} // namespace onnxinfer::npu
