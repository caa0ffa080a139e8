// The sticky event that tells a decoder about the model. It follows the caps of the outputs.
#pragma once

#include "gst/core/handles.h"

#include <optional>

namespace onnxinfer::gst {

struct ModelAnnouncement {
    std::string name;
    /// 0 unless the model's input is a picture.
    int inputWidth = 0;
    int inputHeight = 0;
};

EventPtr makeModelEvent(const ModelAnnouncement &model);

/// Nothing for any other event.
std::optional<ModelAnnouncement> parseModelEvent(GstEvent *event);

} // namespace onnxinfer::gst
