// The converter's inner loops, vectorised for the CPU that runs them.
#pragma once

#include "engine/base/tensor.h"
#include "engine/vision/convert/shuffle_table.h"
#include "engine/vision/convert/tone_map.h"
#include "engine/vision/frame.h"

namespace onnxinfer::vision::convert {

/// Tables and row buffers are padded to this many pixels: the floats in the widest vector.
constexpr int kMaxLanes = 16;

constexpr int paddedTo(int lanes, int count)
{
    return (count + lanes - 1) / lanes * lanes;
}

/// Fills the table's lanes from `row`, which is at least a window long.
void shuffleRow(const ShuffleTable &table, const uint8_t *row, uint32_t *lanes);

enum class Packing : uint8_t {
    Pairs,  ///< An array for each component: the first tap in a word's low half, then the second.
    Pixels, ///< An array for each tap: a byte for each component, from the least significant.
};

/// The samples of one row of the frame, with a word in each array for every output pixel.
struct TapRow {
    Packing packing = Packing::Pairs;
    std::array<const uint32_t *, 3> words{};
    /// The share of each second tap.
    std::span<const float> weights;
    /// False when all weights are 0. The second taps may then be missing.
    bool interpolates = true;
};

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
    /// Whether to go on to one plane of luma. Always true for a gray frame.
    bool luma = false;
};

/// Converts the taps, and only then interpolates between them, since clamping is not linear.
void resizeRow(const TapRow &taps, const ColorTransform &color,
               const std::array<float *, 3> &planes);

/// For each pixel of a resized row, the pixels that it is a weighted sum of.
struct FilterTable {
    /// Wider vectors would be mostly padding, and take longer to sum.
    static constexpr int kTapLanes = 8;

    struct Window {
        int first = 0;
        int end = 0;
    };

    std::vector<Window> windows;
    /// The widest window, padded to kTapLanes. As many pixels are read for each.
    int taps = 0;
    /// [window][tap].
    std::vector<float> weights;
};

/// Resizes one plane or three into equal parts of `out`.
void filterRow(const FilterTable &table, std::span<const float *const> planes,
               std::span<float> out);

/// `sum` is padded to kMaxLanes.
void addRow(const float *row, float weight, std::span<float> sum);

/// Clamps to 0..255, and may round. `values` are padded to kMaxLanes.
void toLevels(std::span<float> values, bool rounds);

/// Maps red, green and blue where they lie, in 0..255 before and after. With `toLuma`, the first
/// plane gets that instead. They are padded to kMaxLanes.
void mapTones(const ToneCurves &curves, const std::array<float, 9> &matrix, bool toLuma, int pixels,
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
