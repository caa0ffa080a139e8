// The video frame that a run's tensors are to be made from.
#pragma once

#include "engine/vision/convert/crop.h"

#include <chrono>

namespace onnxinfer {

struct Scene {
    struct Item {
        vision::Crop crop;
        /// What that becomes.
        TensorType type;
        /// An object's box will soon have moved, so its layers are not worth keeping.
        bool isOfObject = false;
    };

    vision::Frame frame;
    std::vector<Item> items;
    /// The same for the parts in which a crowded frame comes.
    std::weak_ptr<const void> identity;
    /// In the stream, if it tells.
    std::optional<std::chrono::nanoseconds> time;
};

} // namespace onnxinfer
