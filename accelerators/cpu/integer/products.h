// The inner loops of integer convolutions.
//
// They multiply "words" of 32 bits, and add the products within a word to a 32-bit sum. A word is
// four bytes where the processor has VNNI or Arm's dot products, and else two 16-bit numbers.
// Nothing saturates.
#pragma once

#include "accelerators/cpu/vector_math.h"
#include "engine/ops/bytes.h"
#include "engine/ops/window.h"

namespace onnxinfer::cpu {

constexpr int64_t kWordBytes = 4;

/// How many values a word holds.
enum class Word : uint8_t { Pair = 2, Quad = 4 };

/// What is taken off each input byte of such a word. Arm multiplies only bytes of one signedness.
constexpr uint8_t inputShiftOf([[maybe_unused]] Word word)
{
#ifdef __aarch64__
    return word == Word::Quad ? 128 : 0;
#else
    return 0;
#endif
}

struct ProductShape {
    int64_t lanes;
    /// The most filters in a FilterBlock of multiplyBlock().
    int64_t blockFilters;
    Word bestWord;
};

ProductShape productShape();

/// Any multiple of this many pixels leaves no register of multiplyBlock() idle.
constexpr int64_t kProductPixels = 24;

/// Some filters, as rows of words that are padded to whole vectors.
struct FilterBlock {
    enum Row : uint8_t {
        Bias,       ///< With the input's zero point taken into account.
        SumFactors, ///< Of a window's sum, for a weight zero point that a byte could not take in.
        Scales,
        Offsets,
        Weights, ///< And on, a row for each word of the window.
    };

    const int32_t *rows;
    int64_t filters;
    /// Null, or the end of the rows, if the block that lies there is worth fetching early.
    const int32_t *next;
};

struct ProductOutput {
    std::byte *data;
    int64_t pitch; ///< Bytes.
    /// Without one, the output is float32.
    std::optional<ops::Rounding> rounding;
};

/// Consecutive input bytes under a window, relative to the window's start. It is read in whole
/// words, whose spare weights are zero.
struct ByteRun {
    int64_t offset;
    int64_t length;
};

/// Window i starts at input + starts[i].
struct Windows {
    const uint8_t *input;
    std::span<const int64_t> starts;
    std::span<const ByteRun> runs;
    /// Of each window's values. Null if all SumFactors are zero.
    const int32_t *sums = nullptr;
};

/// Gives a row of output for each window.
void multiplyBlock(Word word, FilterBlock block, const Windows &windows,
                   const ProductOutput &output);
/// For windows of Word::Quad that are not shifted.
void sumWindows(const Windows &windows, int32_t *sums);
void widenBytes(Rows<const uint8_t> input, Rows<int16_t> output, Extent extent);

/// Whole rows of a depthwise convolution. A word holds the values of a few rows in one column.
struct DepthwiseBand {
    /// From the first under the band's first window. The padding is rows of `zero`.
    const uint8_t *const *inputRows;
    int64_t inputWidth;
    int64_t inputPitch;
    uint8_t zero;
    ops::WindowAxis vertical, horizontal;
    Extent pixels;
    int64_t channels;
    /// A FilterBlock for each vector of channels. Its words go along the window's rows.
    const int32_t *blocks;
    /// Aligned, with a vector for each word of a padded input row's columns.
    int32_t *scratch;
};

void convolveBand(Word word, const DepthwiseBand &band, const ProductOutput &output);

} // namespace onnxinfer::cpu
