#include "gst/protocol/staging.h"

namespace onnxinfer::gst {

std::span<const Tensor> Staging::prepare(const MappedBuffer &buffer, const Item &item)
{
    const std::span<std::byte> bytes = buffer.bytes();
    tensors_.clear();
    copies_.resize(item.slots.size());
    for (const auto &[type, offset] : item.slots) {
        const size_t end = offset + type.byteSize();
        require(end <= bytes.size(),
                "a buffer has {} bytes, but its tensor {} ends at byte {}; an element on the way "
                "has cut it short",
                bytes.size(), toString(type), end);
        std::byte *data = bytes.data() + offset;
        const bool usable = reinterpret_cast<uintptr_t>(data) % sizeOf(type.element) == 0 &&
                            bytes.size() + buffer.slack() >= end + kTensorSlack;
        Tensor &copy = copies_[tensors_.size()];
        if (!usable && (!copy.bytes() || copy.type() != type))
            copy = Tensor(type);
        tensors_.push_back(usable ? Tensor(type, data) : copy);
    }
    return tensors_;
}

std::span<const Tensor> Staging::read(const MappedBuffer &buffer, const Item &item)
{
    prepare(buffer, item);
    for (size_t i = 0; i < tensors_.size(); ++i) {
        const std::byte *stored = buffer.bytes().data() + item.slots[i].offset;
        if (tensors_[i].bytes() != stored)
            std::copy_n(stored, tensors_[i].byteSize(), tensors_[i].bytes());
    }
    return tensors_;
}

void Staging::commit(const MappedBuffer &buffer, const Item &item) const
{
    for (size_t i = 0; i < tensors_.size(); ++i) {
        std::byte *stored = buffer.bytes().data() + item.slots[i].offset;
        if (tensors_[i].bytes() != stored)
            std::copy_n(tensors_[i].bytes(), tensors_[i].byteSize(), stored);
    }
}

InputBuffer::InputBuffer(GstBuffer *buffer) : onDevice_(deviceTensorsOf(buffer))
{
    if (!onDevice_)
        mapped_.emplace(buffer, GST_MAP_READ);
}

std::vector<Tensor> InputBuffer::read(const Item &item, Staging &staging) const
{
    if (mapped_) {
        const std::span<const Tensor> tensors = staging.read(*mapped_, item);
        return {tensors.begin(), tensors.end()};
    }
    std::vector<Tensor> tensors;
    tensors.reserve(item.slots.size());
    for (const auto &[type, offset] : item.slots)
        tensors.push_back(Tensor::onDevice(type, onDevice_(offset)));
    return tensors;
}

} // namespace onnxinfer::gst
