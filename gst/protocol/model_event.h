// The sticky event that tells a decoder about the model. It follows the caps of the outputs.
#pragma once

#include "engine/settings/profile.h"
#include "gst/core/handles.h"

namespace onnxinfer::gst {

struct ModelAnnouncement {
    std::string name;
    /// 0 unless the model's input is a picture.
    int inputWidth = 0;
    int inputHeight = 0;
    /// Never null.
    std::shared_ptr<const ModelProfile> profile;
    /// Where shapes depend on the data: the outputs, with those axes free. Otherwise empty.
    std::vector<TensorType> sizedByData;
};

EventPtr makeModelEvent(const ModelAnnouncement &model);

/// Nothing for any other event.
std::optional<ModelAnnouncement> parseModelEvent(GstEvent *event);

} // namespace onnxinfer::gst
