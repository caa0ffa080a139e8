#include "gst/protocol/frame_converter.h"

#include "engine/vision/convert/placement.h"
#include "gst/memory/device_tensors.h"

#include <utility>

namespace onnxinfer::gst {
namespace {

double pixelAspectOf(const GstVideoInfo &info)
{
    return info.par_n > 0 && info.par_d > 0 ? double(info.par_n) / info.par_d : 1;
}

vision::InputChoice inputFor(const Region &region, const SourceFrame &source,
                             const vision::InputChoice &input)
{
    const double aspect = pixelAspectOf(source.info);
    if (const auto &turned = region.turned)
        return input.forCrop({turned->box.w * turned->pixelAspect(aspect), turned->box.h});
    const vision::Window part{region.rect, source.orientation, aspect};
    return region.objectId ? input.forCrop(part.uprightSize()) : inputForPart(input, part);
}

vision::Affine pictureToStored(const SourceFrame &source)
{
    const vision::Rect picture = frameWindow(source.info, source.buffer.get()).picture;
    return {.x0 = float(picture.x), .y0 = float(picture.y)};
}

/// `mapping` is to the stored pixels.
vision::Mapping inPicture(vision::Mapping mapping, const SourceFrame &source)
{
    const vision::Affine toStored = pictureToStored(source);
    mapping.toFrame = toStored.inverse()(mapping.toFrame);
    mapping.region.x -= int(toStored.x0);
    mapping.region.y -= int(toStored.y0);
    return mapping;
}

size_t totalBytes(std::span<const vision::Crop> crops)
{
    return crops.back().offset + crops.back().byteSize();
}

/// Items without their mappings.
Payload outline(std::shared_ptr<const SourceFrame> source, std::span<const Region> regions,
                const vision::InputChoice &input)
{
    Payload payload{.layout = input.layout,
                    .source = std::move(source),
                    .recipe = std::make_shared<const vision::InputChoice>(input)};
    size_t size = 0;
    payload.items.reserve(regions.size());
    for (const Region &region : regions) {
        const TensorType type = inputFor(region, *payload.source, input).tensor.type;
        payload.items.push_back({appendSlots({&type, 1}, size),
                                 region.objectId,
                                 region.turned,
                                 {},
                                 region.rect,
                                 region.isTile});
    }
    return payload;
}

BufferPtr labelled(BufferPtr tensors, Payload payload)
{
    GstBuffer *frame = payload.source->buffer.get();
    gst_buffer_copy_into(tensors.get(), frame, GST_BUFFER_COPY_TIMESTAMPS, 0, -1);
    if (GST_BUFFER_IS_DISCONT(frame))
        GST_BUFFER_FLAG_SET(tensors.get(), GST_BUFFER_FLAG_DISCONT);
    attachPayload(tensors.get(), std::move(payload));
    return tensors;
}

} // namespace

std::vector<Region> regionsOf(const Payload &payload)
{
    std::vector<Region> regions(payload.items.size());
    std::ranges::transform(payload.items, regions.begin(), [](const Item &item) {
        return Region{item.rect, item.objectId, item.turned, item.isTile};
    });
    return regions;
}

vision::Rect visibleRect(const SourceFrame &source)
{
    const auto [picture, visible] = frameWindow(source.info, source.buffer.get());
    return {visible.x - picture.x, visible.y - picture.y, visible.width, visible.height};
}

vision::Window areaOf(const SourceFrame &source)
{
    return areaOf(source.framing,
                  {visibleRect(source), source.orientation, pixelAspectOf(source.info)});
}

vision::Window areaOf(const vision::Framing &framing, const GstVideoInfo &info,
                      vision::Orientation orientation)
{
    return areaOf(framing, {{0, 0, info.width, info.height}, orientation, pixelAspectOf(info)});
}

std::vector<Region> regionsOfArea(const SourceFrame &source, const vision::InputChoice &input)
{
    const vision::Window area = areaOf(source);
    std::vector<Region> regions{{area.pixels}};
    for (const vision::Rect &tile : tilesOf(source.framing, input, area))
        regions.push_back({.rect = tile, .isTile = true});
    return regions;
}

void setSubjects(SourceFrame &source, std::span<const Region> regions)
{
    source.tileCount = int(std::ranges::count(regions, true, &Region::isTile));
    source.subjects.clear();
    for (const Region &region : regions) {
        if (!region.isTile)
            source.subjects.push_back(region.objectId);
    }
}

vision::InputChoice chooseInputFor(const GstCaps *wanted, const vision::InputSettings &settings,
                                   const vision::Framing &framing, const vision::Window &area)
{
    const bool hasModel = gst_structure_has_field(gst_caps_get_structure(wanted, 0), "shapes");
    const TensorInfo anyPicture{"image", {DataType::Float32, {1, kFreeAxis, kFreeAxis, kFreeAxis}}};
    TensorCaps caps = parseTensorCaps(wanted, {&anyPicture, 1});
    // The settings are about the floats that the bytes stand for.
    const bool isQuantised = caps.layout == Layout::Quantised && !caps.tensors.empty();
    if (isQuantised)
        caps.tensors[0].type.element = DataType::Float32;
    vision::InputChoice input = vision::chooseInput(caps.tensors, caps.layout, settings,
                                                    pictureFor(framing, settings.sides, area),
                                                    hasModel ? vision::kUsualSizeStep : 1);
    // An application has only the caps to tell one crop from the next.
    if (!hasModel)
        input.elastic.reset();
    // So that too many tiles are refused with the settings, and not with a frame.
    tilesOf(framing, input, area);
    return isQuantised ? input.inSteps(caps.steps) : input;
}

vision::Crop cropOf(const Item &item, const SourceFrame &source, const vision::InputChoice &input)
{
    const auto [picture, visible] = frameWindow(source.info, source.buffer.get());
    const vision::InputChoice own =
        inputFor({item.rect, item.objectId, item.turned}, source, input);
    const vision::Rect &rect = item.rect;
    return {{rect.x + picture.x, rect.y + picture.y, rect.width, rect.height},
            source.orientation,
            own.preprocessing,
            own.format,
            item.slots[0].offset,
            {item.objectId ? own.regionMargin : 1, visible}};
}

vision::Mapping mappingOf(const vision::Crop &crop, const vision::Frame &pixels,
                          const SourceFrame &source)
{
    const auto placement = vision::convert::place(crop, pixels.pixelAspect);
    return inPicture(
        {crop.format.width, crop.format.height, placement.toFrame(), placement.offered}, source);
}

size_t bytesOfTensors(const SourceFrame &source, std::span<const Region> regions,
                      const vision::InputChoice &input)
{
    size_t size = 0;
    for (const Region &region : regions)
        size += inputFor(region, source, input).tensor.type.byteSize();
    return size;
}

BufferPtr deferConversion(std::shared_ptr<const SourceFrame> source,
                          std::span<const Region> regions, const vision::InputChoice &input)
{
    Payload payload = outline(std::move(source), regions, input);
    payload.isDeferred = true;
    return labelled(BufferPtr(gst_buffer_new()), std::move(payload));
}

void FrameConverter::use(const Domain &domain, bool isRebuilt)
{
    isRebuilt_ = isRebuilt;
    if (domain == domain_)
        return;
    allocator_ = domain ? domain->createAllocator() : nullptr;
    onDevice_ = domain ? DeviceConverter::create(domain) : nullptr;
    domain_ = domain;
}

void FrameConverter::convertInto(std::byte *tensors, const SourceFrame &source,
                                 std::span<const vision::Crop> crops, std::span<Item> items)
{
    const BufferPtr frame = mappable(source.placed());
    const MappedFrame mapped(source.info, frame.get(), GST_MAP_READ);
    const vision::Frame pixels = mapped.pixels();
    const vision::Affine toStored = pictureToStored(source);
    for (size_t i = 0; i < crops.size(); ++i) {
        const auto &[region, orientation, preprocessing, format, offset, margin] = crops[i];
        const auto &turned = items[i].turned;
        std::byte *destination = tensors + offset;
        items[i].mapping =
            turned ? turnedCropper_.convert(pixels, region, {toStored(turned->box), turned->angle},
                                            orientation, preprocessing, format, destination, margin)
                   : converter_.convert(pixels, region, orientation, preprocessing, format,
                                        destination, margin);
    }
}

DeviceTensors FrameConverter::convertForDomain(const SourceFrame &source,
                                               std::span<const vision::Crop> crops,
                                               std::span<Item> items)
{
    try {
        const bool anyTurned =
            std::ranges::any_of(items, [](const Item &item) { return item.turned.has_value(); });
        if (auto result = anyTurned || !onDevice_ ? std::nullopt
                                                  : onDevice_->convert(source.placed(), crops)) {
            for (size_t i = 0; i < items.size(); ++i)
                items[i].mapping = result->mappings[i];
            return std::move(result->tensors);
        }
        return allocator_->allocate(totalBytes(crops), [&](std::byte *tensors) {
            convertInto(tensors, source, crops, items);
        });
    } catch (const DeviceFailure &failure) {
        if (!isRebuilt_)
            throw;
        return lostTensors(failure);
    }
}

BufferPtr FrameConverter::convert(std::shared_ptr<const SourceFrame> source,
                                  std::span<const Region> regions, const vision::InputChoice &input)
{
    Payload payload = outline(std::move(source), regions, input);
    if (regions.empty())
        return labelled(BufferPtr(gst_buffer_new()), std::move(payload));

    const Item &last = payload.items.back();
    requireFrameBufferWithinLimit(last.slots[0].offset + last.byteSize());
    const SourceFrame &frame = *payload.source;
    std::vector<vision::Crop> crops(regions.size());
    std::ranges::transform(payload.items, crops.begin(),
                           [&](const Item &item) { return cropOf(item, frame, input); });
    BufferPtr tensors;
    if (auto inDomain = domain_ ? convertForDomain(frame, crops, payload.items) : DeviceTensors()) {
        tensors = wrapDeviceTensors(std::move(inDomain), totalBytes(crops));
    } else {
        tensors = pool_.acquire(totalBytes(crops));
        convertInto(MappedBuffer(tensors.get(), GST_MAP_WRITE).bytes().data(), frame, crops,
                    payload.items);
    }
    for (Item &item : payload.items)
        item.mapping = inPicture(item.mapping, frame);
    return labelled(std::move(tensors), std::move(payload));
}

} // namespace onnxinfer::gst
