// Hiding parts of a frame, in place and in its own format.
#pragma once

#include "engine/vision/frame.h"
#include "engine/vision/redact/coverage.h"
#include "engine/vision/redact/settings.h"

#include <span>

namespace onnxinfer::redaction {

/// Hides the patches or, with invert, all else. They count in `picture`, which must lie in the
/// frame, and that must be mapped for writing. If they add up to many times the picture, all of it
/// is hidden, so that the time is bounded.
void hide(const vision::Frame &frame, const vision::Rect &picture, std::span<const Patch> patches,
          const RedactSettings &settings);

/// What hide() hides, over all of the picture.
Coverage whatIsHidden(const vision::Rect &picture, std::span<const Patch> patches,
                      const RedactSettings &settings);

void hideAll(const vision::Frame &frame, const vision::Rect &picture,
             const RedactSettings &settings);

} // namespace onnxinfer::redaction
