#include "gst/elements/tensordecode/foreign_tensors.h"

#include "gst/core/tensors_meta.h"
#include "gst/protocol/buffer_pool.h"

namespace onnxinfer::gst {

ForeignTensors foreignTensorsOf(BufferPtr frame, const GstVideoInfo &info)
{
    const std::vector<AttachedTensor> attached = lastTensorsOn(frame.get());
    require(!attached.empty(), "a frame came without tensors; put tensorconvert and onnxinfer, or "
                               "onnxinference, before tensordecode");

    const auto profile = std::make_shared<ModelProfile>();
    ForeignTensors tensors{.model = {"upstream", info.width, info.height, profile}};
    std::vector<TensorType> types;
    for (const AttachedTensor &tensor : attached) {
        tensors.outputs.push_back(tensor.info);
        types.push_back(tensor.info.type);
        profile->tensorIds[tensor.info.name] = tensor.info.name;
    }

    size_t size = 0;
    const vision::Rect whole{0, 0, info.width, info.height};
    const Item item{.slots = appendSlots(types, size),
                    .mapping = {info.width, info.height, {}, whole},
                    .rect = whole};
    const GstAllocationParams parameters = tensorAllocationParams();
    tensors.buffer.reset(
        gst_buffer_new_allocate(nullptr, size, const_cast<GstAllocationParams *>(&parameters)));
    for (size_t i = 0; i < attached.size(); ++i) {
        const auto &[type, offset] = item.slots[i];
        const MappedBuffer values(attached[i].values.get(), GST_MAP_READ);
        require(values.bytes().size() >= type.byteSize(), "the tensor '{}' is {}, but has {} bytes",
                attached[i].info.name, toString(type), values.bytes().size());
        if (type.byteSize() > 0)
            gst_buffer_fill(tensors.buffer.get(), offset, values.bytes().data(), type.byteSize());
    }
    attachPayload(tensors.buffer.get(),
                  {.items = {item},
                   .source = std::make_shared<SourceFrame>(SourceFrame{
                       .buffer = std::move(frame), .info = info, .subjects = {std::nullopt}})});
    return tensors;
}

} // namespace onnxinfer::gst
