#include "engine/base/image_input.h"

#include "engine/base/tensor.h"

namespace onnxinfer {

ImageInput::ImageInput(TensorType declared, bool interleaved)
    : declared_(std::move(declared)), interleaved_(interleaved),
      heightAxis_(declared_.rank() - (interleaved ? 3 : 2)),
      channelAxis_(declared_.rank() - (interleaved ? 1 : 3))
{
}

ImageInput ImageInput::withFreeSize() const
{
    ImageInput free = *this;
    free.declared_.shape[heightAxis_] = free.declared_.shape[heightAxis_ + 1] = kFreeAxis;
    return free;
}

Shape ImageInput::shapeFor(int width, int height, int channels) const
{
    Shape shape(declared_.rank(), 1);
    shape[heightAxis_] = height;
    shape[heightAxis_ + 1] = width;
    shape[channelAxis_] = channels;
    for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (declared_.shape[axis] != kFreeAxis)
            shape[axis] = declared_.shape[axis];
    }
    return shape;
}

ImageFormat ImageInput::formatOf(const Shape &shape, Layout layout) const
{
    requireWithinLimit({declared_.element, shape});
    return {
        .element = declared_.element,
        .width = static_cast<int>(shape[heightAxis_ + 1]),
        .height = static_cast<int>(shape[heightAxis_]),
        .channels = static_cast<int>(shape[channelAxis_]),
        .interleaved = interleaved_ || (layout == Layout::ChannelsLast && canBeChannelsLast()),
    };
}

std::optional<ImageInput> findImageInput(std::span<const TensorInfo> inputs)
{
    if (inputs.size() != 1)
        return std::nullopt;
    const TensorType &type = inputs[0].type;
    if (type.rank() != 3 && type.rank() != 4)
        return std::nullopt;
    const int64_t first = type.shape.end()[-3];
    const int64_t last = type.shape.back();
    // Three channels are better evidence than one, which may be a batch; a free axis is the worst.
    for (const int64_t channels : {int64_t{3}, int64_t{1}, kFreeAxis}) {
        if (first == channels || (last == channels && channels != kFreeAxis))
            return ImageInput(type, first != channels);
    }
    return std::nullopt;
}

} // namespace onnxinfer
