// The GstMemory behind the caps features memory:VulkanTensor and memory:SharedTensor.
#pragma once

#include "engine/base/device_bytes.h"
#include "gst/core/handles.h"

#include <functional>

namespace onnxinfer::gst {

/// Gives the place of the tensor at an offset. It and its results keep the memory alive.
using DeviceTensors = std::function<std::shared_ptr<const DeviceBytes>(size_t offset)>;

/// A buffer with one read-only memory, which downloads itself when it is first mapped.
BufferPtr wrapDeviceTensors(DeviceTensors tensors, size_t size);

/// Empty unless the buffer has nothing but such a memory.
DeviceTensors deviceTensorsOf(GstBuffer *buffer);

/// Tensors that a device failed to make. Whoever reads them meets that failure.
DeviceTensors lostTensors(const DeviceFailure &failure);

} // namespace onnxinfer::gst
