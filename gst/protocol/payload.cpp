#include "gst/protocol/payload.h"

#include "gst/core/cpp_meta.h"

#include <algorithm>

namespace onnxinfer::gst {
namespace {

struct PayloadTraits {
    using Value = Payload;
    static constexpr const char *kApiName = "OnnxInferPayloadMetaAPI";
    static constexpr const char *kName = "OnnxInferPayloadMeta";
    static constexpr const char *kTags[] = {nullptr};

    static bool transform(Value & /*payload*/, GstBuffer * /*source*/, GQuark type, void *data)
    {
        return GST_META_TRANSFORM_IS_COPY(type) &&
               !static_cast<const GstMetaTransformCopy *>(data)->region;
    }
};

using PayloadMeta = CppMeta<PayloadTraits>;

} // namespace

std::vector<TensorType> Item::types() const
{
    std::vector<TensorType> types(slots.size());
    std::ranges::transform(slots, types.begin(), &Slot::type);
    return types;
}

size_t Item::byteSize() const
{
    return slots.empty() ? 0 : slots.back().offset + slots.back().type.byteSize() - slots[0].offset;
}

std::vector<Slot> appendSlots(std::span<const TensorType> types, size_t &end)
{
    std::vector<Slot> slots;
    for (const TensorType &type : types) {
        requireWithinLimit(type);
        slots.push_back({type, end});
        end += type.byteSize();
    }
    return slots;
}

Tensor tensorIn(const MappedBuffer &buffer, const Slot &slot)
{
    const std::span<std::byte> bytes = buffer.bytes();
    const size_t end = slot.offset + slot.type.byteSize();
    require(end <= bytes.size(),
            "a buffer has {} bytes, but its tensor {} ends at byte {}; an element on the way has "
            "cut it short",
            bytes.size(), toString(slot.type), end);
    return Tensor::borrowed(
        slot.type, {bytes.data() + slot.offset, bytes.size() + buffer.slack() - slot.offset});
}

bool sizeTells(std::span<const TensorInfo> tensors, std::span<const TensorType> types)
{
    int64_t freeAxes = 0;
    for (size_t i = 0; i < tensors.size(); ++i) {
        if (!fits(types[i].shape, tensors[i].type.shape))
            return false;
        freeAxes += std::ranges::count(tensors[i].type.shape, kFreeAxis);
    }
    return freeAxes <= 1;
}

Payload readPayload(GstBuffer *tensors, const TensorCaps &caps)
{
    if (const Payload *payload = PayloadMeta::find(tensors))
        return *payload;
    size_t end = 0;
    const auto types = typesThatFill(gst_buffer_get_size(tensors), caps.tensors);
    return {.items = {{.slots = appendSlots(types, end)}}, .layout = caps.layout};
}

BufferPtr withoutItems(GstBuffer *tensors)
{
    Payload payload = readPayload(tensors, {});
    if (payload.source && !payload.items.empty()) {
        const std::shared_ptr<SourceFrame> source = payload.source->copy();
        source->skipped = true;
        payload.source = source;
    }
    BufferPtr empty(gst_buffer_new());
    gst_buffer_copy_into(empty.get(), tensors, GST_BUFFER_COPY_METADATA, 0, -1);
    attachPayload(empty.get(), {.source = std::move(payload.source)});
    return empty;
}

BufferPtr markedAsPart(BufferPtr tensors)
{
    tensors = makeWritable(std::move(tensors));
    PayloadMeta::ensure(tensors.get()).isPart = true;
    return tensors;
}

void keepItems(BufferPtr &tensors, int first, int count, bool withWhole)
{
    if (count == std::ssize(PayloadMeta::find(tensors.get())->items))
        return;
    tensors = makeWritable(std::move(tensors));
    std::vector<Item> &items = PayloadMeta::ensure(tensors.get()).items;
    if (!items.back().isTile) {
        // A detector lists them by score, which would give another order in each frame.
        std::ranges::sort(items, {}, [](const Item &item) {
            return std::tuple(item.rect.x, item.rect.y, item.objectId);
        });
    } else if (!withWhole) {
        items.erase(items.begin());
    }
    const auto inTurn = std::span(items).subspan(withWhole ? 1 : 0);
    std::ranges::rotate(inTurn, inTurn.begin() + first % std::ssize(inTurn));
    items.resize(count);
}

void attachPayload(GstBuffer *tensors, Payload payload)
{
    PayloadMeta::ensure(tensors) = std::move(payload);
}

} // namespace onnxinfer::gst
