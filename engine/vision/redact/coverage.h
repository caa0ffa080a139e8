// How much of each pixel is to be hidden.
#pragma once

#include "engine/vision/redact/patch.h"

#include <span>

namespace onnxinfer::redaction {

/// From 0 for a pixel that stays to 255 for one that is hidden. Without pixels, all of its area is.
using Coverage = vision::Bitmap;

/// The pixels of a picture of this size that hiding a patch could touch.
vision::Rect reachOf(const Patch &patch, int width, int height);

/// A mask fades out beyond its edge, so that all of it is hidden in full.
Coverage coverageOf(const Patch &patch, int width, int height);

/// Of the whole picture, with all the patches hidden.
Coverage coverageOfAll(std::span<const Patch> patches, int width, int height);

/// A mask fades out within its edge, so that nothing else shows.
Coverage coverageOfAllBut(std::span<const Patch> patches, int width, int height);

/// Whether the centre of a pixel that is at all hidden lies in the box, which is turned by `angle`.
/// A box that has no pixels to show otherwise counts as touched. `whole` is of a whole picture.
bool touches(const Coverage &whole, const vision::Box &box, std::optional<float> angle);

} // namespace onnxinfer::redaction
