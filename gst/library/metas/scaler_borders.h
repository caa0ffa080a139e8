// The borders that a scaler adds to keep a picture's shape. It does not tell metas about them.
#pragma once

#include "engine/vision/geometry.h"
#include "gst/core/handles.h"

#include <gst/video/video.h>

#include <optional>

namespace onnxinfer::gst {

/// A frame may outlive its pipeline.
class WeakPad {
public:
    WeakPad() = default;
    explicit WeakPad(GstPad *pad);

    /// Null once it has gone.
    ObjectPtr<GstPad> lock() const;

private:
    std::shared_ptr<GWeakRef> reference_;
};

/// Where the picture lies in a frame that is being scaled, somewhere after `pad`, which it moves
/// past the scaler. Nothing if that depends on a scaler which is not to be found.
std::optional<vision::Rect> placeAfterScaling(const GstVideoInfo &from, const GstVideoInfo &to,
                                              WeakPad &pad);

} // namespace onnxinfer::gst
