// What a Stream runs on.
#pragma once

#include "engine/runtime/job.h"
#include "engine/stream/reuse/scene.h"
#include "engine/stream/staging.h"

namespace onnxinfer {

/// A frame's tensors, in memory of the caller's choosing, which may be Tensor::borrowed(). Each
/// item, such as a crop, is one run of the model. The methods are called within the model's limits.
class FrameTensors {
public:
    using Items = std::vector<std::vector<Tensor>>;
    using ItemTypes = std::vector<std::vector<TensorType>>;

    virtual ~FrameTensors() = default;

    /// What the inputs are made from, if that is a picture. It lasts until the run ends, which may
    /// then do without them.
    virtual std::optional<Scene> scene() { return std::nullopt; }
    /// Whether more of the frame's items follow in another run.
    virtual bool isPart() const { return false; }
    /// In the order of the feed. They must last until the run ends.
    virtual Items inputs() = 0;
    /// The same in system memory, after they were lost with their device. Nothing if they are gone.
    virtual std::optional<Items> remakeInputs() { return std::nullopt; }
    /// Where outputs of these types are to be written.
    virtual Items roomFor(const ItemTypes &outputs) = 0;
};

/// Copies `outputs` to the frame's room for them, and returns that.
inline FrameTensors::Items deliver(const FrameTensors::Items &outputs, FrameTensors &frame)
{
    FrameTensors::ItemTypes types(outputs.size());
    std::ranges::transform(outputs, types.begin(), [](TensorList item) { return typesOf(item); });
    FrameTensors::Items room = frame.roomFor(types);
    for (size_t i = 0; i < outputs.size(); ++i)
        copyValues(outputs[i], room[i]);
    return room;
}

} // namespace onnxinfer
