// Elements that move pixels, such as videoflip, drop the results on a frame without a word.
#pragma once

#include "gst/core/warning.h"

namespace onnxinfer::gst {

enum class Loss : uint8_t {
    Always,
    /// Results that an overlay has drawn may have done their job.
    UnlessDrawn,
};

/// For a frame that came to `sinkPad` without results. Throws if it had some on its way.
void requireNoneLost(GstPad *sinkPad, Loss matters = Loss::Always);

/// The same, and otherwise says that nothing gives any.
Warning lackOfResults(GstPad *sinkPad);

/// A tensordecode answers it on its source pad, unless it only makes pictures.
bool isFindingsQuery(GstQuery *query);

} // namespace onnxinfer::gst
