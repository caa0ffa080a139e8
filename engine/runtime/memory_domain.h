// A kind of memory that an accelerator reads its inputs from without a copy.
#pragma once

#include "engine/base/device_bytes.h"

#include <cstdint>
#include <functional>
#include <memory>
#include <string_view>

namespace onnxinfer {

/// Gives the place of the tensor at an offset, from which it can be read back. It and its results
/// keep the memory alive.
using DeviceTensors = std::function<std::shared_ptr<const DeviceBytes>(size_t offset)>;

/// One thread at a time. Its results may outlive it.
class TensorAllocator {
public:
    virtual ~TensorAllocator() = default;

    /// `size` bytes and kTensorSlack, with what `fill` writes to aligned memory. Empty, and `fill`
    /// is not called, if no more is to be had and system memory must do. May throw DeviceFailure.
    virtual DeviceTensors allocate(size_t size, const std::function<void(std::byte *)> &fill) = 0;
};

/// There is one object for each device, so domains are compared by address. Safe to use from any
/// thread.
class MemoryDomain {
public:
    struct Transfers {
        uint64_t uploads = 0;
        uint64_t downloads = 0;
    };

    virtual ~MemoryDomain() = default;

    /// Such as "memory:VulkanTensor", as its provider's row has it.
    virtual const char *capsFeature() const = 0;
    virtual std::unique_ptr<TensorAllocator> createAllocator() const = 0;
    /// Of frames and tensors, by all of its users.
    virtual Transfers transfers() const { return {}; }
    /// Whether a model in `other` would run as well here, for Accelerator::movedTo().
    virtual bool canStandInFor(const MemoryDomain & /*other*/) const { return false; }
};

/// Null is system memory.
using Domain = std::shared_ptr<const MemoryDomain>;

} // namespace onnxinfer
