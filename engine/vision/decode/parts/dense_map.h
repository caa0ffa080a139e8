// An output that has one value, or one for each channel, for every cell of a grid over the input.
#pragma once

#include "engine/vision/decode/evidence/behaviour.h"
#include "engine/vision/decode/family.h"

namespace onnxinfer::vision {

struct DenseMap {
    int output = 0;
    int width = 0;
    int height = 0;
    int channels = 1;
    bool interleaved = false;
    /// From cells, of which the first covers 0..1, to input pixels.
    Affine toInput;

    /// Which of the output's axes, from the last, has the channels.
    size_t channelAxis() const { return interleaved ? 0 : 2; }
    size_t cellCount() const { return size_t(width) * height; }
    /// Input pixels to a cell.
    float stride() const { return toInput.xx; }

    float at(Outputs outputs, int column, int row, int channel = 0) const
    {
        const size_t cell = size_t(row) * width + column;
        return outputs[output]
                      [interleaved ? cell * channels + channel : channel * cellCount() + cell];
    }

    /// The cells whose centres lie in `box`, which is in input pixels. There is at least one.
    Rect cellsWithin(const Box &box) const;
    /// A mask over `cells`, whose `values` are row by row. It is in input pixels.
    Mask maskOver(const Rect &cells, std::vector<float> values, float threshold) const;
    /// The same from one channel, wherever it shows the part `visible` of the input.
    Mask maskOf(Outputs outputs, const Box &visible, float threshold, int channel = 0) const;
};

/// Where a class is, found row by row from the top.
struct CellExtent {
    int64_t cells = 0;
    int left = INT32_MAX;
    int top = INT32_MAX;
    int right = 0;
    int bottom = 0;

    void add(int row, int first, int end)
    {
        cells += end - first;
        left = std::min(left, first);
        top = std::min(top, row);
        right = std::max(right, end);
        bottom = row + 1;
    }
    Box box() const { return {float(left), float(top), float(right - left), float(bottom - top)}; }
};

/// The output as [1,C,H,W], [1,H,W,C] or [1,H,W], if H and W are in the input's proportions. Where
/// both layouts are, `interleaved` decides, and by default the input's layout.
std::optional<DenseMap> denseMapOf(const ModelDescription &model, int output,
                                   std::optional<bool> interleaved = std::nullopt);

/// Whether a map is near 0 but for a few peaks, as that of keypoints is.
bool isMostlyBlank(const OutputBehaviour &behaviour);

/// The size that most networks of dense maps are trained at.
const char *usualMapSize(const ModelDescription &model);

/// The head key `mask-threshold`, or else `usual`, as a probability or as its logit.
float maskThreshold(const ModelDescription &model, float usual, bool asLogit);

} // namespace onnxinfer::vision
