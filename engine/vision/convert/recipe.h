// The numbers that a conversion works with, on the CPU or on a GPU.
#pragma once

#include "engine/vision/convert/converter.h"
#include "engine/vision/convert/kernels.h"

namespace onnxinfer::vision::convert {

void requireConvertible(const Frame &frame, const Rect &region, const Margin &margin,
                        const ImageFormat &format);

/// For lines of `pixels`. Throws unless the normalisation gives finite values.
LineRecipe lineRecipe(const Frame &frame, const Preprocessing &preprocessing,
                      const ImageFormat &format, int pixels);

ColorTransform colorTransform(const Frame &frame, ColorOrder order);

} // namespace onnxinfer::vision::convert
