// Finding the integers behind constants that the engine has dequantised.
#pragma once

#include "engine/base/tensor.h"

#include <optional>

namespace onnxinfer::npu {

/// Values as (integers - zeros) x scales. Those two have no axes, or lie along the first.
struct Grid {
    Tensor integers;
    Tensor scales;
    Tensor zeros;
};

/// The uint8 that `values` once were, whatever they have been multiplied by since.
std::optional<Grid> findBytes(const Tensor &values);
/// The same as int8, with a scale for each filter and no zero points.
std::optional<Grid> findBytesOfEachFilter(const Tensor &values);
/// As uint16, which holds any values about as well as float16. Nothing unless all are finite.
std::optional<Grid> nearestWords(const Tensor &values);

} // namespace onnxinfer::npu
