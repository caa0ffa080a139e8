// Tensors in a buffer, as the engine needs them.
#pragma once

#include "gst/protocol/payload.h"

namespace onnxinfer::gst {

/// Gives views of a buffer's own memory. Only a tensor that is misaligned there, or has
/// no slack behind it, goes through a copy, whose memory is kept for the next buffer.
/// The tensors last until the next call, while the buffer stays mapped.
class Staging {
public:
    std::span<const Tensor> read(const MappedBuffer &buffer, const Item &item);

    /// Tensors to fill, after which commit() makes sure that they are in the buffer.
    std::span<const Tensor> prepare(const MappedBuffer &buffer, const Item &item);
    void commit(const MappedBuffer &buffer, const Item &item) const;

private:
    std::vector<Tensor> tensors_;
    std::vector<Tensor> copies_;
};

/// A buffer of inputs, which is mapped unless they lie on a device.
class InputBuffer {
public:
    explicit InputBuffer(GstBuffer *buffer);

    /// They last as long as this, and until the next use of `staging`.
    std::vector<Tensor> read(const Item &item, Staging &staging) const;

private:
    DeviceTensors onDevice_;
    std::optional<MappedBuffer> mapped_;
};

} // namespace onnxinfer::gst
