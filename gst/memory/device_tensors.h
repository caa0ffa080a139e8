// The GstMemory of tensors in any domain but system memory.
#pragma once

#include "engine/runtime/memory_domain.h"
#include "gst/core/handles.h"

namespace onnxinfer::gst {

/// A buffer with one read-only memory, which downloads itself when it is first mapped.
BufferPtr wrapDeviceTensors(DeviceTensors tensors, size_t size);

/// Empty unless the buffer has nothing but such a memory.
DeviceTensors deviceTensorsOf(GstBuffer *buffer);

/// Tensors that a device failed to make. Whoever reads them meets that failure.
DeviceTensors lostTensors(const DeviceFailure &failure);

} // namespace onnxinfer::gst
