// The outputs that another element, such as onnxinference, has left on a video frame.
#pragma once

#include "gst/protocol/model_event.h"
#include "gst/protocol/payload.h"

namespace onnxinfer::gst {

/// As onnxinfer would have sent them.
struct ForeignTensors {
    BufferPtr buffer;
    /// Their ids are their names.
    std::vector<TensorInfo> outputs;
    ModelAnnouncement model;
};

/// Those of the last model, whose input was the frame as it is. Throws if there are none.
ForeignTensors foreignTensorsOf(BufferPtr frame, const GstVideoInfo &info);

} // namespace onnxinfer::gst
