// Frame -> input tensor: colour conversion, rotation, resizing and normalisation in one pass.
#pragma once

#include "engine/base/block_mask.h"
#include "engine/base/image_input.h"
#include "engine/base/tensor.h"
#include "engine/settings/table.h"
#include "engine/vision/frame.h"
#include "engine/vision/geometry.h"

#include <array>
#include <memory>

namespace onnxinfer::vision {

enum class ColorOrder : uint8_t { Rgb, Bgr, Gray };

enum class Fit : uint8_t {
    Letterbox,        ///< Keep the aspect, centre, and pad.
    LetterboxTopLeft, ///< Keep the aspect, and pad right and below.
    Stretch,
    Crop, ///< Keep the aspect, fill the tensor, and cut the overhang evenly.
};

enum class Resize : uint8_t {
    Bilinear,          ///< From the four nearest pixels, as OpenCV's INTER_LINEAR.
    BilinearAntialias, ///< As Pillow's BILINEAR.
    BicubicAntialias,  ///< As Pillow's BICUBIC.
};

/// How pixels become a model's numbers: (pixel x scale - mean) / deviation.
struct Preprocessing {
    ColorOrder order = ColorOrder::Rgb;
    Fit fit = Fit::Letterbox;
    /// With Fit::Crop, the share of the shorter side that is kept.
    float cropFraction = 1;
    /// Whether a crop that would begin at half a pixel begins at the even one, and not the earlier.
    bool cropsFromEven = false;
    Resize resize = Resize::Bilinear;
    /// A pixel value, normalised like the others.
    float padValue = float(Key<>("pad-value")->usual);
    float scale = float(Key<>("scale")->usual);
    /// In the tensor's channel order.
    std::array<float, 3> mean{0, 0, 0};
    std::array<float, 3> deviation{1, 1, 1};

    bool operator==(const Preprocessing &) const = default;
};

/// Enlarges a region about its centre. The tensor then shows all that falls on it, also where a
/// letterbox would pad, and only what lies beyond `bounds` is padding.
struct Margin {
    float factor = 1;
    /// Inside the frame, and around the region.
    Rect bounds;

    bool applies() const { return factor != 1; }
    bool operator==(const Margin &) const = default;
};

/// Keeps its tables and row buffers between frames. One thread at a time.
class Converter {
public:
    Converter();
    ~Converter();

    /// Fills `destination` from `region` of `frame`, seen upright. The region is in stored pixels,
    /// not empty and inside the frame. Integer elements are rounded and saturated.
    /// With `wanted`, it was filled so before, and lines that cross none of those blocks may stay.
    Mapping convert(const Frame &frame, const Rect &region, Orientation orientation,
                    const Preprocessing &preprocessing, const ImageFormat &format,
                    std::byte *destination, const Margin &margin = {},
                    const BlockMask *wanted = nullptr);

private:
    struct State;
    std::unique_ptr<State> state_;
};

} // namespace onnxinfer::vision
