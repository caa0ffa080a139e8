// Recognising a model's input as a picture.
#pragma once

#include "engine/base/tensor_type.h"

#include <optional>

namespace onnxinfer {

/// One picture in a tensor's memory.
struct ImageFormat {
    DataType element = DataType::Float32;
    int width = 0;
    int height = 0;
    /// 1 or 3. One channel is luma, whatever the order of colours.
    int channels = 3;
    bool interleaved = false; ///< [H,W,C] rather than [C,H,W].

    bool operator==(const ImageFormat &) const = default;
};

/// [N,C,H,W] or [N,H,W,C] with 1 or 3 channels. N may be missing, and any axis may be free.
class ImageInput {
public:
    ImageInput(TensorType declared, bool interleaved);

    /// kFreeAxis where the model takes any.
    int64_t width() const { return declared_.shape[heightAxis_ + 1]; }
    int64_t height() const { return declared_.shape[heightAxis_]; }
    bool hasFreeSize() const { return width() == kFreeAxis || height() == kFreeAxis; }
    const TensorType &declared() const { return declared_; }
    int64_t channels() const { return declared_.shape[channelAxis_]; }
    DataType element() const { return declared_.element; }
    bool isInterleaved() const { return interleaved_; }
    int64_t batch() const { return declared_.rank() == 4 ? declared_.shape[0] : 1; }

    /// This input as if it took any width and height.
    ImageInput withFreeSize() const;
    /// The declared shape with its free axes fixed: one picture, of this size and these channels.
    Shape shapeFor(int width, int height, int channels = 3) const;
    /// How a picture lies in a tensor of a concrete `shape`.
    ImageFormat formatOf(const Shape &shape, Layout layout = Layout::Model) const;
    /// Whether Layout::ChannelsLast means that the picture is stored interleaved.
    bool canBeChannelsLast() const { return declared_.rank() == 4 && !interleaved_; }

private:
    TensorType declared_;
    bool interleaved_;
    int heightAxis_;
    int channelAxis_;
};

/// Nothing unless the model has exactly one input, and that is a picture.
std::optional<ImageInput> findImageInput(std::span<const TensorInfo> inputs);

} // namespace onnxinfer
