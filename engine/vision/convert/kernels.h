// The converter's inner loops, vectorised for the CPU that runs them.
#pragma once

#include "engine/vision/convert/shuffle_table.h"

namespace onnxinfer::vision::convert {

/// Sample words -> red, green and blue in 0..255.
struct ColorTransform {
    ColorModel model = ColorModel::Rgb;
    /// The bits of a word that are the sample. They are left in place; the factors allow for it.
    uint32_t mask = 0xff;
    /// For luma, or for each of red, green and blue.
    float gain = 1;
    float bias = 0;
    float chromaZero = 0;
    float redFromV = 0;
    float greenFromU = 0;
    float greenFromV = 0;
    float blueFromU = 0;
};

/// What the rows of a frame have in common.
struct RowRecipe {
    std::array<ShuffleTable, 3> tables;
    /// Each output pixel's share of its second tap, padded to kMaxLanes.
    std::vector<float> weights;
    /// False when every weight is 0.
    bool interpolates = true;
    ColorTransform color;
    /// One plane of luma, rather than red, green and blue. Always true for a gray frame.
    bool luma = false;
};

/// Converts the taps in one row of the frame, and interpolates between them. `samples` has each
/// component's row, at least a window long; `planes` have the length of the recipe's weights.
void resizeRow(const RowRecipe &recipe, const std::array<const uint8_t *, 3> &samples,
               const std::array<float *, 3> &planes);

/// Pixel values -> a model's numbers.
struct LineRecipe {
    int pixels = 0;
    int channels = 3;
    bool interleaved = false;
    /// Whether to round to a whole grey level first.
    bool rounds = true;
    std::array<float, 3> gain{};
    std::array<float, 3> bias{};
};

/// Interpolates between two resized rows, padded to kMaxLanes, and normalises. Writes exactly the
/// recipe's pixels to each channel's `out`, or to the first alone when they are interleaved.
void blendRows(const LineRecipe &recipe, const std::array<const float *, 3> &first,
               const std::array<const float *, 3> &second, float weight,
               const std::array<float *, 3> &out);

/// Stores floats as another type. Integers are rounded and saturated.
void storeAs(DataType element, std::span<const float> values, std::byte *out);

} // namespace onnxinfer::vision::convert
