#include "gst/link/frame_converter.h"

namespace onnxinfer::gst {
namespace {

double pixelAspectOf(const GstVideoInfo &info)
{
    return info.par_n > 0 && info.par_d > 0 ? double(info.par_n) / info.par_d : 1;
}

vision::PictureSize upright(vision::PictureSize size, vision::Orientation orientation)
{
    return swapsAxes(orientation) ? vision::PictureSize{size.height, size.width} : size;
}

vision::InputChoice inputFor(const Region &region, const SourceFrame &source,
                             const vision::InputChoice &input)
{
    const double aspect = pixelAspectOf(source.info);
    if (const auto &turned = region.turned)
        return input.forCrop({turned->box.w * turned->pixelAspect(aspect), turned->box.h});
    const vision::PictureSize stored{region.rect.width * aspect, double(region.rect.height)};
    return region.objectId ? input.forCrop(upright(stored, source.orientation)) : input;
}

} // namespace

vision::Rect visibleRect(const SourceFrame &source)
{
    const auto [picture, visible] = frameWindow(source.info, source.buffer.get());
    return {visible.x - picture.x, visible.y - picture.y, visible.width, visible.height};
}

vision::PictureSize uprightSize(const GstVideoInfo &info, vision::Orientation orientation)
{
    return upright({info.width * pixelAspectOf(info), double(info.height)}, orientation);
}

vision::Mapping FrameConverter::convertRegion(const vision::Frame &pixels,
                                              const vision::Rect &picture, const Region &region,
                                              vision::Orientation orientation,
                                              const vision::InputChoice &input,
                                              std::byte *destination)
{
    const vision::Affine toStored{.x0 = float(picture.x), .y0 = float(picture.y)};
    const vision::Rect &rect = region.rect;
    const vision::Rect stored{rect.x + picture.x, rect.y + picture.y, rect.width, rect.height};
    vision::Mapping mapping =
        region.turned
            ? turnedCropper_.convert(pixels, stored,
                                     {toStored(region.turned->box), region.turned->angle},
                                     orientation, input.preprocessing, input.format, destination)
            : converter_.convert(pixels, stored, orientation, input.preprocessing, input.format,
                                 destination);
    mapping.toFrame = toStored.inverse()(mapping.toFrame);
    mapping.region = rect;
    return mapping;
}

BufferPtr FrameConverter::convert(std::shared_ptr<const SourceFrame> source,
                                  std::span<const Region> regions, const vision::InputChoice &input)
{
    Payload payload{.layout = input.layout, .converted = true};
    std::vector<vision::InputChoice> inputs;
    size_t size = 0;
    for (const Region &region : regions) {
        const TensorType &type = inputs.emplace_back(inputFor(region, *source, input)).tensor.type;
        payload.items.push_back({appendSlots({&type, 1}, size), region.objectId, region.turned});
    }

    GstBuffer *frame = source->buffer.get();
    BufferPtr tensors = pool_.acquire(size);
    gst_buffer_copy_into(tensors.get(), frame, GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
    if (GST_BUFFER_IS_DISCONT(frame))
        GST_BUFFER_FLAG_SET(tensors.get(), GST_BUFFER_FLAG_DISCONT);

    if (!regions.empty()) {
        const MappedFrame mapped(source->info, frame, GST_MAP_READ);
        const MappedBuffer destination(tensors.get(), GST_MAP_WRITE);
        const vision::Rect picture = frameWindow(source->info, frame).picture;
        for (size_t i = 0; i < regions.size(); ++i) {
            Item &item = payload.items[i];
            item.mapping =
                convertRegion(mapped.pixels(), picture, regions[i], source->orientation, inputs[i],
                              destination.bytes().data() + item.slots[0].offset);
        }
    }
    payload.source = std::move(source);
    attachPayload(tensors.get(), std::move(payload));
    return tensors;
}

} // namespace onnxinfer::gst
