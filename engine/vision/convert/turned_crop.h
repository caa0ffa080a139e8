// An oriented box of a frame -> an input tensor in which it lies level.
#pragma once

#include "engine/vision/convert/converter.h"

#include <vector>

namespace onnxinfer::vision {

struct TurnedBox {
    /// Before it is turned by `angle`: radians, clockwise about its centre.
    Box box;
    float angle = 0;

    /// A pixel's length along the box over its length across.
    double pixelAspect(double framePixelAspect) const;
};

/// One thread at a time.
class TurnedCropper {
public:
    /// As Converter::convert(). `region` lies around the box, and without a margin its edges
    /// repeat beyond it. The angle tells which way is up, so `orientation` only says whether the
    /// picture is mirrored.
    Mapping convert(const Frame &frame, const Rect &region, const TurnedBox &turned,
                    Orientation orientation, const Preprocessing &preprocessing,
                    const ImageFormat &format, std::byte *destination, const Margin &margin = {});

private:
    Converter converter_;
    /// RGB, kept for their memory only.
    std::vector<uint8_t> around_;
    std::vector<uint8_t> level_;
};

} // namespace onnxinfer::vision
