// A video frame wherever its planes lie, and how they come together in one buffer.
#pragma once

#include "accelerators/gpu/convert/dma_buf.h"
#include "engine/vision/frame.h"

#include <variant>

namespace onnxinfer::gpu {

/// Whoever reads a frame on the device borrows it from its owner and hands it back. Two branches
/// may read the same one, so they all take turns on this queue.
constexpr size_t kQueueOfFrames = 0;

struct Plane {
    struct InBuffer {
        VkBuffer buffer;
        size_t offset;
    };
    struct InDmaBuf {
        std::shared_ptr<const DmaBuf> buffer;
        size_t offset;
    };
    /// Its rows arrive with no padding, and the image is left in its layout.
    struct InImage {
        VkImage image;
        VkImageLayout layout;
        VkImageAspectFlags aspect;
        VkExtent3D extent;
        /// A video decoder reads it again on another queue, as soon as it has its thread back.
        bool isReference = false;
    };

    /// Buffers and images belong to the context's queue, and their writers have been submitted.
    std::variant<const std::byte *, InBuffer, InDmaBuf, InImage> place;
    size_t size = 0;
};

struct Frame {
    /// Where a component's first sample is.
    struct Start {
        size_t plane = 0;
        size_t offset = 0;
    };

    /// Its components have no `data`, and no negative strides.
    vision::Frame format;
    std::array<Start, 3> starts;
    /// Either all are in system memory, or none is.
    std::vector<Plane> planes;
    /// Keeps alive those that are not.
    std::shared_ptr<const void> owner;

    bool isOnHost() const { return std::holds_alternative<const std::byte *>(planes[0].place); }
    /// Whether whoever reads it must wait until it is back in its layout.
    bool isReference() const;
    /// Where a plane begins once they are gathered.
    size_t offsetOf(size_t plane) const;
    size_t gatheredSize() const { return offsetOf(planes.size()); }
};

/// Copies the planes of a frame in system memory to a buffer for uploads.
void gatherFromHost(const Frame &frame, const Buffer &to);
/// Records the copies for any other frame.
void gatherOnDevice(const Frame &frame, const Buffer &to, Commands &commands);
/// Such a frame, gathered where the host can read it. Waits.
std::unique_ptr<Buffer> download(const std::shared_ptr<Context> &context, const Frame &frame);

} // namespace onnxinfer::gpu
