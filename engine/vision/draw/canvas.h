// Drawing on a video frame, in its own format.
#pragma once

#include "engine/vision/draw/stencil.h"
#include "engine/vision/frame.h"

#include <vector>

namespace onnxinfer::drawing {

/// 0xRRGGBB; the top byte is ignored.
using Color = uint32_t;

struct Image {
    int width = 0;
    int height = 0;
    std::vector<Color> pixels;
};

/// A part of a frame, seen upright. Whatever falls outside it is clipped.
///
/// It touches only the samples that it changes. GStreamer's blending unpacks and repacks every row
/// that it crosses in full, which for the sides of one tall box is most of the frame, twice.
class Canvas {
public:
    /// `frame` must be mapped for writing, and `window` must lie inside it.
    Canvas(const vision::Frame &frame, const vision::Rect &window, vision::Orientation orientation);

    int width() const { return transposed_ ? window_.height : window_.width; }
    int height() const { return transposed_ ? window_.width : window_.height; }
    /// The frame's stored pixels -> the canvas.
    vision::Affine fromStored() const;

    void fill(const vision::Rect &area, Color color);
    void draw(const Image &image, int x, int y);
    /// The stencil must lie inside the canvas.
    void blend(const Stencil &stencil, Color color);
    void stroke(std::span<const Stroke> strokes, const Pen &pen, Color color);
    /// Blends `opacity` 256ths of the colour into a polygon, whose edges are not antialiased.
    void tint(std::span<const vision::Point> corners, Color color, uint8_t opacity);

private:
    /// One component's value as a function of red, green and blue.
    struct Encoding {
        float red, green, blue, offset;

        unsigned operator()(Color color) const;
    };

    vision::Rect toStored(const vision::Rect &area) const;
    /// The canvas pixel that shows a stored one.
    auto pixelMapping() const;
    /// Sets each sample that `area` touches to `valueAt(encoding)(x, y)`, for a canvas pixel.
    template <typename Source>
    void paint(const vision::Rect &area, Source valueAt);

    int components() const { return frame_.model == vision::ColorModel::Gray ? 1 : 3; }

    vision::Frame frame_;
    vision::Rect window_;
    std::array<Encoding, 3> encodings_;
    // Stored pixels become upright ones by these steps, in this order.
    bool transposed_;
    bool mirroredX_;
    bool mirroredY_;
};

} // namespace onnxinfer::drawing
