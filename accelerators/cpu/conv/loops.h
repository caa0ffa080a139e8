// The inner loops of our own convolutions. Those for float32 need eight floats in a vector.
#pragma once

#include "accelerators/cpu/factors.h"
#include "accelerators/cpu/vector_math.h"

#include <limits>

namespace onnxinfer::cpu {

struct VectorShape {
    /// 0 on a processor that has no loops, or for which XNNPACK's are the better ones.
    int64_t lanes;
    /// The most filters in a Panel.
    int64_t panelFilters;
    /// Every Run has a multiple of this many words.
    int64_t runGranule = 1;
    /// The input must be readable for this many window steps past the last window.
    int64_t spareWindows = 0;
    /// Of a Panel.
    int64_t mostDepth = std::numeric_limits<int32_t>::max();
};

VectorShape convVectorShape(Factors factors = Factors::Float32);

/// Any multiple of this many pixels leaves no register of multiplyPanel() idle.
constexpr int64_t kPixelGranule = 24;

/// What happens to sums while they are still in registers.
struct OutputStage {
    /// One for each filter, or null. With them, each sum is scaled and rounded to a whole number.
    const float *scales = nullptr;
    float lowest = -std::numeric_limits<float>::infinity();
    float highest = std::numeric_limits<float>::infinity();
    /// Added before the clamp, unless it is null.
    Rows<const float> residual{};
};

/// Consecutive input values under a window, relative to the window's start.
struct Run {
    int64_t offset;
    int64_t length;
};

/// Some filters' weights for some runs. They and the input count in "words", which hold one float
/// or two narrower ones, and go by the type float either way.
struct Panel {
    Factors factors = Factors::Float32;
    std::span<const Run> runs;
    /// Their lengths together.
    int64_t depth;
    /// For each value of the runs, `filters` weights padded to whole vectors.
    const float *weights;
    /// Padded likewise. Null to add to what the output holds.
    const float *bias;
    int64_t filters;
    OutputStage stage;
    /// Weights that come later, to fetch meanwhile.
    std::span<const float> ahead;
    /// From most windows' starts to the next.
    int64_t windowStep = 0;
};

/// Row i of the output is for the window that starts at input + windows[i].
void multiplyPanel(const Panel &panel, const float *input, std::span<const int64_t> windows,
                   Rows<float> output);

/// Whether there is a loop for such rows of taps in which neighbouring windows share their loads.
constexpr bool hasSlidingLoop(int64_t size, int64_t stride, int64_t dilation)
{
    return dilation == 1 && stride <= 2 && (size == 3 || size == 5 || size == 7);
}

/// A rectangle of taps, and a row of output pixels. The taps all lie inside the input, except that
/// a sliding loop takes windows that reach out at the sides.
struct DepthwiseStrip {
    const float *input;   ///< Under the first tap of the first pixel.
    const float *weights; ///< Of the first tap. Each tap's are padded to whole vectors.
    const float *bias;
    Extent taps;
    int64_t inputRowStep, inputTapStep, inputPixelStep;
    int64_t weightRowStep, weightTapStep;
    OutputStage stage;
    /// 0 for any other loop. Only for a sliding one, the input's columns, counted from `input`.
    int64_t slidingStride;
    int64_t firstInside, endInside;
};

void convolveDepthwise(const DepthwiseStrip &strip, Rows<float> output, Extent extent);

} // namespace onnxinfer::cpu
