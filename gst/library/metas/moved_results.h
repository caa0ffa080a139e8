// Results whose picture has been moved, or put together with others.
#pragma once

#include "engine/vision/results/results.h"
#include "gst/library/metas/matrix_transform.h"

namespace onnxinfer::gst {

/// Takes results that count in `picture` to the new frame, without what is no longer shown.
void follow(vision::Results &results, const vision::Rect &picture, const PictureMove &move);

/// Adds the results of another part of the frame, and returns how much their ids have risen. No
/// tracks remain, since every tracker has the same ids to give.
int join(vision::Results &results, vision::Results added);

} // namespace onnxinfer::gst
