// An output that has one value, or one for each channel, for every cell of a grid over the input.
#pragma once

#include "engine/vision/decoders/family.h"

namespace onnxinfer::vision {

struct DenseMap {
    int output = 0;
    int width = 0;
    int height = 0;
    int channels = 1;
    bool interleaved = false;
    /// From cells, of which the first covers 0..1, to input pixels.
    Affine toInput;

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
    /// The same from the first channel, wherever it shows the part `visible` of the input.
    Mask maskOf(Outputs outputs, const Box &visible, float threshold) const;
};

/// The output as [1,C,H,W], [1,H,W,C] or [1,H,W], if H and W are in the input's proportions. Where
/// both layouts are, `interleaved` decides, and by default the input's layout.
std::optional<DenseMap> denseMapOf(const ModelDescription &model, int output,
                                   std::optional<bool> interleaved = std::nullopt);

/// The head key `mask-threshold`, or else `usual`, as a probability or as its logit.
float maskThreshold(const ModelDescription &model, float usual, bool asLogit);

} // namespace onnxinfer::vision
