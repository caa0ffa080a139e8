// The sliding window of convolution and pooling.
#pragma once

#include "engine/base/tensor_type.h"

namespace onnxinfer::ops {

struct WindowAxis {
    int64_t size = 1;
    int64_t stride = 1;
    int64_t dilation = 1;
    int64_t padBefore = 0;
    int64_t padAfter = 0;

    /// From the first tap to the last, inclusive.
    int64_t extent() const { return (size - 1) * dilation + 1; }
    /// The input position under a tap. It is in the padding when outside the input's length.
    int64_t source(int64_t output, int64_t tap) const
    {
        return output * stride - padBefore + tap * dilation;
    }
    /// Throws if a number is out of range.
    void validate() const;
    bool operator==(const WindowAxis &) const = default;
};

/// One entry for each spatial axis of a channels-last tensor, [N, spatial..., C].
using Window = std::vector<WindowAxis>;

Shape kernelShape(const Window &window);

/// `input` with each spatial axis replaced by the number of places that the window takes on it.
Shape slide(const Window &window, const Shape &input);

/// The number of the input pixel under `tap` for the output pixel `position` ([N, spatial...]), or
/// nothing in the padding.
std::optional<int64_t> sourcePixel(const Window &window, const Shape &input, const Shape &position,
                                   const Shape &tap);

} // namespace onnxinfer::ops
