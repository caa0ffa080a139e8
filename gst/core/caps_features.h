// Caps, and the memory that they ask for.
#pragma once

#include "gst/core/handles.h"

namespace onnxinfer::gst {

/// Of the structure at `index`.
bool isInSystemMemory(const GstCaps *caps, guint index = 0);

/// A copy in which every structure has only this feature.
CapsPtr inMemory(const GstCaps *caps, const char *feature);
CapsPtr inSystemMemory(const GstCaps *caps);

/// `first`, and then what `second` adds.
CapsPtr joined(CapsPtr first, CapsPtr second);
/// In the order of `preferred`.
CapsPtr intersection(GstCaps *preferred, GstCaps *other);

} // namespace onnxinfer::gst
