// GStreamer's video frames, as a GPU sees them.
#pragma once

#include "accelerators/gpu/convert/frame.h"
#include "accelerators/gpu/domain.h"
#include "gst/memory/memory.h"

namespace onnxinfer::gst {

using Gpu = std::shared_ptr<gpu::Context>;

/// The planes of a frame in some memory.
struct Planes {
    /// With the strides that they have once they are gathered.
    GstVideoInfo info;
    std::vector<gpu::Plane> planes;
    std::shared_ptr<const void> owner;

    gpu::Frame toFrame() const;
};

/// Nothing if rows run upwards. They last as long as the mapping.
std::optional<Planes> mappedPlanes(const GstVideoFrame &mapped);
/// Nothing unless the frame is in dma-bufs that `device` imports. Waits for their writers.
std::optional<Planes> dmaBufPlanes(const GstVideoInfo &info, GstBuffer *frame, const Gpu &device);

/// Where a plane lies, in a memory that is an array of bytes.
struct PlaneBytes {
    GstMemory *memory;
    /// From the start of what the memory wraps.
    size_t offset;
    size_t size;
};

/// Nothing unless it lies within one memory, top row first. `stored` comes from storedInfo().
std::optional<PlaneBytes> findPlane(const GstVideoInfo &stored, GstBuffer *frame, unsigned plane);

/// The component that gives a plane its size.
unsigned firstComponent(const GstVideoInfo &info, unsigned plane);

/// Keeps the frame's memories alive, yet leaves the frame writable.
std::shared_ptr<const void> holdMemories(GstBuffer *frame);

} // namespace onnxinfer::gst
