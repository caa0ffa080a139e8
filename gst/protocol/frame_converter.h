// A source frame -> a buffer of input tensors.
#pragma once

#include "gst/protocol/buffer_pool.h"
#include "gst/protocol/payload.h"

namespace onnxinfer::gst {

/// What becomes one item.
struct Region {
    vision::Rect rect; ///< In the picture that the caps describe, and inside visibleRect().
    std::optional<int> objectId;
    /// For an oriented object, which `rect` lies around.
    std::optional<vision::TurnedBox> turned;
    bool isTile = false;
};

/// What a buffer's items were made of.
std::vector<Region> regionsOf(const Payload &payload);

/// The part of the picture that a crop meta leaves.
vision::Rect visibleRect(const SourceFrame &source);

/// The part of it that the setting `area` leaves.
vision::Window areaOf(const SourceFrame &source);
/// The same for any frame of a stream, as far as the caps tell.
vision::Window areaOf(const vision::Framing &framing, const GstVideoInfo &info,
                      vision::Orientation orientation);

/// The whole area, and then any tiles of it. Throws if they are too many.
std::vector<Region> regionsOfArea(const SourceFrame &source, const vision::InputChoice &input);
/// Has the source say that these are what the model is to look at.
void setSubjects(SourceFrame &source, std::span<const Region> regions);

/// The input that `wanted`, which are fixed caps of tensors, call for. Throws if the settings do
/// not fit it, or would cut `area` into too many tiles.
vision::InputChoice chooseInputFor(const GstCaps *wanted, const vision::InputSettings &settings,
                                   const vision::Framing &framing, const vision::Window &area);

/// How one of a frame's items is made.
vision::Crop cropOf(const Item &item, const SourceFrame &source, const vision::InputChoice &input);
/// What converting an upright crop of the source's `pixels` would give its item.
vision::Mapping mappingOf(const vision::Crop &crop, const vision::Frame &pixels,
                          const SourceFrame &source);

size_t bytesOfTensors(const SourceFrame &source, std::span<const Region> regions,
                      const vision::InputChoice &input);

/// As FrameConverter::convert(), but with no tensors yet.
BufferPtr deferConversion(std::shared_ptr<const SourceFrame> source,
                          std::span<const Region> regions, const vision::InputChoice &input);

/// One thread at a time.
class FrameConverter {
public:
    /// The tensors will lie in `domain`, which is system memory at first. If its device fails,
    /// convert() throws, unless `isRebuilt`: they then leave as lostTensors().
    void use(const Domain &domain, bool isRebuilt);

    /// The result has the frame's timestamps, and holds the frame.
    BufferPtr convert(std::shared_ptr<const SourceFrame> source, std::span<const Region> regions,
                      const vision::InputChoice &input);

private:
    /// These give the items their mappings to the stored pixels.
    void convertInto(std::byte *tensors, const SourceFrame &source,
                     std::span<const vision::Crop> crops, std::span<Item> items);
    /// Empty if system memory must do.
    DeviceTensors convertForDomain(const SourceFrame &source, std::span<const vision::Crop> crops,
                                   std::span<Item> items);

    vision::Converter converter_;
    vision::TurnedCropper turnedCropper_;
    BufferPool pool_;
    Domain domain_;
    std::unique_ptr<TensorAllocator> allocator_;
    std::unique_ptr<DeviceConverter> onDevice_;
    bool isRebuilt_ = false;
};

} // namespace onnxinfer::gst
