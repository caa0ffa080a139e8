// Elements that move pixels, such as videoflip, drop the results on a frame without a word.
#pragma once

#include "gst/core/warning.h"

namespace onnxinfer::gst {

/// For a frame that came to `sinkPad` without results. Throws if it had some on its way.
void requireNoneLost(GstPad *sinkPad);

/// The same for a stage that does not read them, if a later element would, and no other may have.
void requireNoneLostBetween(GstPad *sinkPad, GstPad *srcPad);
/// Throws if an earlier model's results on sound end at this tensorconvert, and nowhere else.
void requireNoneRecut(GstPad *sinkPad);

/// Like requireNoneLost(), and otherwise says that nothing gives any.
Warning lackOfResults(GstPad *sinkPad);

/// Throws if the frames are mixed from several videos after a model has seen one.
/// From GStreamer 1.28 they have results then, which cannot tell what no model has seen.
void requireNoneMixedIn(GstPad *sinkPad);

/// Whether a later element reads the boxes that are under their threshold.
bool areCandidatesWanted(GstPad *srcPad);

/// A tensordecode answers it on its source pad, unless it only makes pictures or raw tensors.
bool isFindingsQuery(GstQuery *query);

} // namespace onnxinfer::gst
