#include "gst/link/frame_converter.h"

namespace onnxinfer::gst {

vision::Rect visibleRect(const SourceFrame &source)
{
    const auto [picture, visible] = frameWindow(source.info, source.buffer.get());
    return {visible.x - picture.x, visible.y - picture.y, visible.width, visible.height};
}

vision::PictureSize uprightSize(const GstVideoInfo &info, vision::Orientation orientation)
{
    const double aspect = info.par_n > 0 && info.par_d > 0 ? double(info.par_n) / info.par_d : 1;
    vision::PictureSize size{info.width * aspect, double(info.height)};
    if (swapsAxes(orientation))
        std::swap(size.width, size.height);
    return size;
}

BufferPtr FrameConverter::convert(std::shared_ptr<const SourceFrame> source,
                                  std::span<const Region> regions, const vision::InputChoice &input)
{
    GstBuffer *frame = source->buffer.get();
    BufferPtr tensors = pool_.acquire(regions.size() * input.tensor.type.byteSize());
    gst_buffer_copy_into(tensors.get(), frame, GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
    if (GST_BUFFER_IS_DISCONT(frame))
        GST_BUFFER_FLAG_SET(tensors.get(), GST_BUFFER_FLAG_DISCONT);

    Payload payload{.layout = input.layout, .converted = true};
    if (!regions.empty()) {
        const MappedFrame mapped(source->info, frame, GST_MAP_READ);
        const MappedBuffer destination(tensors.get(), GST_MAP_WRITE);
        const vision::Rect picture = frameWindow(source->info, frame).picture;
        size_t end = 0;
        for (const auto &[rect, objectId] : regions) {
            Item item{.slots = appendSlots({&input.tensor.type, 1}, end), .objectId = objectId};
            item.mapping = converter_.convert(
                mapped.pixels(), {rect.x + picture.x, rect.y + picture.y, rect.width, rect.height},
                source->orientation, input.preprocessing, input.format,
                destination.bytes().data() + item.slots[0].offset);
            item.mapping.toFrame.x0 -= float(picture.x);
            item.mapping.toFrame.y0 -= float(picture.y);
            item.mapping.region = rect;
            payload.items.push_back(std::move(item));
        }
    }
    payload.source = std::move(source);
    attachPayload(tensors.get(), std::move(payload));
    return tensors;
}

} // namespace onnxinfer::gst
