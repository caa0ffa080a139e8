// The meta that says what a buffer of tensors holds, and carries the frame that it came from.
#pragma once

#include "engine/vision/convert/framing.h"
#include "engine/vision/convert/input_settings.h"
#include "engine/vision/convert/turned_crop.h"
#include "gst/core/tensor_caps.h"
#include "gst/core/video.h"
#include "gst/library/metas/results_meta.h"
#include "gst/memory/memory.h"

#include <atomic>
#include <map>

namespace onnxinfer::gst {

/// A frame, and the recipe that turns it into any model's input.
struct SourceFrame {
    BufferPtr buffer;
    GstVideoInfo info;
    vision::InputSettings settings;
    vision::Orientation orientation = vision::Orientation::Identity;
    /// The frame was left out, as opposed to having had no objects found in it.
    bool skipped = false;
    /// `settings` are the user's, over those of the model with this profile.
    std::shared_ptr<const Settings> userSettings;
    std::shared_ptr<const ModelProfile> profile;
    /// Null if the frame can be mapped.
    Domain domain;
    /// Null if it is in the format of `info`.
    const StoredFormat *stored = nullptr;
    /// As ModelSettings has it.
    bool isUntried = false;
    /// What the model is to look at: objects' ids, or no id for the whole frame.
    std::vector<std::optional<int>> subjects;
    /// As Stage has them.
    vision::Vocabulary regionLabels;
    vision::Framing framing;
    /// The items that follow the one for the whole frame.
    int tileCount = 0;
    /// By object. Whoever finds that one was left out sets its flag, and it is offered again.
    std::map<int, std::shared_ptr<std::atomic<bool>>> dueFlags;
    /// Only if `buffer` is sound: how long the window is that begins with it. `info` is then empty.
    std::optional<GstClockTime> window;

    std::shared_ptr<SourceFrame> copy() const
    {
        return std::make_shared<SourceFrame>(SourceFrame{
            ref(buffer.get()), info, settings, orientation, skipped, userSettings, profile, domain,
            stored, isUntried, subjects, regionLabels, framing, tileCount, dueFlags, window});
    }

    PlacedFrame placed() const { return {info, buffer.get(), domain, stored}; }

    /// What earlier models found.
    std::optional<vision::Results> results() const
    {
        return readResults(buffer.get(), frameWindow(info, buffer.get()).picture);
    }
};

/// Where a tensor lies in its buffer.
struct Slot {
    TensorType type;
    size_t offset = 0;
};

/// The tensors of one run of a model: for a whole frame, a tile or a crop.
struct Item {
    std::vector<Slot> slots;
    /// The object that was cropped.
    std::optional<int> objectId;
    std::optional<vision::TurnedBox> turned;
    /// To the picture that the source's caps describe.
    vision::Mapping mapping;
    /// The pixels that were asked for, which a margin makes fewer or more than the mapping's.
    vision::Rect rect;
    bool isTile = false;

    std::vector<TensorType> types() const;
    size_t byteSize() const;
};

struct Payload {
    std::vector<Item> items;
    Layout layout = Layout::Model;
    /// Null unless the tensors come from video or sound.
    std::shared_ptr<const SourceFrame> source;
    /// How they were made from its pixels. Null if a model has made them.
    std::shared_ptr<const vision::InputChoice> recipe;
    /// They have not been made yet, and may never be needed. The items have no mappings.
    bool isDeferred = false;
    /// More of the frame's items follow in the next buffer.
    bool isPart = false;
};

/// Lays tensors back to back from `end`, and moves `end` past them.
std::vector<Slot> appendSlots(std::span<const TensorType> types, size_t &end);

/// It is borrowed from the mapping. Throws if the buffer is too short.
Tensor tensorIn(const MappedBuffer &buffer, const Slot &slot);

/// Whether an application that knows only `tensors`, from the caps, and the size of the buffer
/// would find tensors of `types` in it.
bool sizeTells(std::span<const TensorInfo> tensors, std::span<const TensorType> types);

/// The buffer's meta. A buffer without one is one item as `caps` describe it, and its size fixes
/// a free axis.
Payload readPayload(GstBuffer *tensors, const TensorCaps &caps);

/// What stands for `tensors` after a model that has not run on them: a buffer without items.
BufferPtr withoutItems(GstBuffer *tensors);

/// The most that the tensors in one buffer should take, where a frame has many items.
constexpr size_t kBytesOfPart = size_t{16} << 20;

BufferPtr markedAsPart(BufferPtr tensors);

/// Leaves `count` of the items in its meta: from the `first` from the left, and round again.
/// Tiles keep their order, and the whole frame stays before them only `withWhole`.
void keepItems(BufferPtr &tensors, int first, int count, bool withWhole);

/// `tensors` is writable.
void attachPayload(GstBuffer *tensors, Payload payload);

} // namespace onnxinfer::gst
