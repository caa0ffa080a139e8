#include "engine/vision/convert/recipe.h"

#include "engine/base/error.h"

#include <cmath>

namespace onnxinfer::vision::convert {
namespace {

void requireInside(const Frame &frame, const Rect &region)
{
    require(region.x >= 0 && region.y >= 0 && region.width > 0 && region.height > 0 &&
                region.width <= frame.width - region.x && region.height <= frame.height - region.y,
            "the region of {}x{} at ({}, {}) is empty or not inside the {}x{} frame", region.width,
            region.height, region.x, region.y, frame.width, frame.height);
}

} // namespace

void requireConvertible(const Frame &frame, const Rect &region, const Margin &margin,
                        const ImageFormat &format)
{
    require(frame.depth == 8 ||
                (frame.depth > 8 && frame.shift >= 0 && frame.depth + frame.shift <= 16),
            "cannot read samples of {} bits shifted by {}; they must have 8 to 16 bits",
            frame.depth, frame.shift);
    require(std::isnormal(frame.pixelAspect) && frame.pixelAspect > 0,
            "a frame's pixel aspect ratio must be positive, not {}", frame.pixelAspect);
    requireInside(frame, region);
    if (margin.applies())
        requireInside(frame, margin.bounds);
    require(format.width > 0 && format.height > 0, "cannot convert a frame to {}x{} pixels",
            format.width, format.height);
    require(format.channels == 1 || format.channels == 3,
            "cannot convert a frame to {} channels, only to 1 or 3", format.channels);
}

LineRecipe lineRecipe(const Frame &frame, const Preprocessing &preprocessing,
                      const ImageFormat &format, int pixels)
{
    LineRecipe recipe{
        .pixels = pixels,
        .channels = format.channels,
        .interleaved = format.interleaved,
        // Models are trained on 8-bit pictures, but a deeper frame keeps its precision.
        .rounds = frame.depth == 8,
    };
    for (int c = 0; c < format.channels; ++c) {
        const float mean = preprocessing.mean[c];
        const float deviation = preprocessing.deviation[c];
        recipe.gain[c] = preprocessing.scale / deviation;
        recipe.bias[c] = -mean / deviation;
        require(std::isfinite(recipe.gain[c]) && std::isfinite(recipe.bias[c]),
                "scale {}, mean {} and std {} do not give finite values", preprocessing.scale, mean,
                deviation);
    }
    return recipe;
}

ColorTransform colorTransform(const Frame &frame, ColorOrder order)
{
    const int shift = frame.depth > 8 ? frame.shift : 0;
    const uint32_t mask = ((1u << frame.depth) - 1) << shift;
    // One 8-bit level, as a word holds it.
    const double level = 1 << (frame.depth - 8 + shift);
    const double gain = 255 / (frame.fullRange ? mask : 219 * level);
    const double chromaGain = 255 / (frame.fullRange ? mask : 224 * level);
    const double red = 2 * (1.0 - frame.kr) * chromaGain;
    const double blue = 2 * (1.0 - frame.kb) * chromaGain;
    const double kg = 1.0 - frame.kr - frame.kb;
    return {
        .model = frame.model,
        .mask = mask,
        .gain = float(gain),
        .bias = float(frame.fullRange ? 0 : -16 * level * gain),
        .chromaZero = float(128 * level),
        .redFromV = float(red),
        .greenFromU = float(-blue * frame.kb / kg),
        .greenFromV = float(-red * frame.kr / kg),
        .blueFromU = float(blue),
        .luma = order == ColorOrder::Gray || frame.model == ColorModel::Gray,
    };
}

} // namespace onnxinfer::vision::convert
