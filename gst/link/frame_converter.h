// A source frame -> a buffer of input tensors.
#pragma once

#include "gst/link/buffer_pool.h"
#include "gst/link/payload.h"

namespace onnxinfer::gst {

/// What becomes one item.
struct Region {
    vision::Rect rect; ///< In the picture that the caps describe, and inside visibleRect().
    std::optional<int> objectId;
    /// For an oriented object, which `rect` lies around.
    std::optional<vision::TurnedBox> turned;
};

/// The part of the picture that a crop meta leaves.
vision::Rect visibleRect(const SourceFrame &source);

vision::PictureSize uprightSize(const GstVideoInfo &info, vision::Orientation orientation);

/// One thread at a time.
class FrameConverter {
public:
    /// The result has the frame's timestamps, and holds the frame.
    BufferPtr convert(std::shared_ptr<const SourceFrame> source, std::span<const Region> regions,
                      const vision::InputChoice &input);

private:
    vision::Mapping convertRegion(const vision::Frame &pixels, const vision::Rect &picture,
                                  const Region &region, vision::Orientation orientation,
                                  const vision::InputChoice &input, std::byte *destination);

    vision::Converter converter_;
    vision::TurnedCropper turnedCropper_;
    BufferPool pool_;
};

} // namespace onnxinfer::gst
