// The output of an image-to-image model, or a map of depth -> a picture that takes the frame's
// place.
#pragma once

#include "engine/vision/convert/input_choice.h"
#include "engine/vision/decode/decoder.h"

namespace onnxinfer::vision {

/// These two families find nothing: whoever asks for them takes the outputs as they are.
constexpr std::string_view kImageDecoder = "image";
constexpr std::string_view kRawDecoder = "raw";
constexpr std::string_view kDepthDecoder = "depth";

/// Whether this family's result is a picture.
inline bool isPictureFamily(std::string_view family)
{
    return family == kImageDecoder || family == kDepthDecoder;
}

/// Whether `decoder`, which may be "auto", comes to such a family for this model.
bool makesPictures(const ModelDescription &model, std::string_view decoder);

/// A picture of 8-bit RGB or grey, which is turned as the frame is stored.
struct PictureLayout {
    int width = 0;
    int height = 0;
    int channels = 3;
    double pixelAspect = 1;
    /// From the frame's stored pixels to the picture's.
    Affine fromFrame;
};

/// One thread at a time.
class PictureDecoder {
public:
    /// Throws if the output is no picture, or the head's keys make no sense.
    PictureDecoder(const ModelDescription &model, std::string_view family);
    ~PictureDecoder();

    /// Gets ready for a frame whose `region` was, or would have been, converted in this way.
    /// The frame must stay readable until write().
    PictureLayout prepare(const Frame &frame, const Rect &region, Orientation orientation,
                          const InputSettings &settings);
    /// Without `outputs`, the picture is the frame itself, scaled, or the latest map of depth.
    void write(std::span<const Tensor> outputs, uint8_t *pixels, ptrdiff_t rowStride);

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace onnxinfer::vision
