// Pooling boxes of channels-last pictures to one size.
#pragma once

#include "engine/graph/op.h"

namespace onnxinfer::ops {

/// Divides each of R boxes into bins, and gives [R, rows, columns, C].
struct RegionPool {
    enum Operand : uint8_t {
        Data,     ///< [N, H, W, C]
        Boxes,    ///< [R, 4]: left, top, right, bottom, in pixels.
        Pictures, ///< int64 [R]: which of the N each box lies in.
    };

    enum class Kind : uint8_t {
        Average,     ///< Of bilinear samples.
        LargestTerm, ///< The largest of the weighted pixels that make those samples.
        Max,         ///< Of the pixels that a bin touches, with the box's corners rounded.
    };

    Kind kind = Kind::Average;
    int64_t rows = 1;
    int64_t columns = 1;
    /// Along each axis of a bin. With 0, about one for each pixel.
    int64_t samples = 0;
    /// The least width and height that a box counts as, if any.
    std::optional<float> leastSize;

    static std::string_view name() { return "RegionPool"; }
    TensorType infer(TypeList inputs) const;
    /// Throws for a picture that does not exist.
    void evaluate(TensorList inputs, const Tensor &output) const;
    double work(TypeList inputs, const TensorType &output) const;
};

} // namespace onnxinfer::ops
