// The formats that frames may come in, and the plain ones that they are read in.
//
// A format is plain if each colour sample is a byte or a word of its own, in rows. Hardware
// decoders also give tiles, packed bits, and dma-bufs whose caps say `format=DMA_DRM`.
#pragma once

#include "gst/core/handles.h"

#include <gst/video/video.h>

namespace onnxinfer::gst {

constexpr const char *kDmaBufFeature = "memory:DMABuf";

/// Not counting alpha.
unsigned colorComponents(const GstVideoFormatInfo &format);
bool isPlain(const GstVideoFormatInfo &format);

/// Another way to store the frames of a plain format.
struct StoredFormat {
    /// The `drm-format` in caps. Null for a format of system memory.
    const char *drmFormat;
    /// How the samples lie.
    GstVideoFormat format;
    GstVideoFormat plain;
    /// Broadcom's layout, for which GStreamer has no format.
    bool isInColumns = false;

    bool needsUnpacking() const { return format != plain || isInColumns; }
};

/// For fixed caps. Null if their format is plain, or cannot be read.
const StoredFormat *storedFormatOf(const GstCaps *caps);

/// Throws, with the way out, if only their device can read the frames that come to `sinkPad`.
void requireReadable(const GstCaps *caps, GstPad *sinkPad);

/// Every plain format, in system memory.
CapsPtr plainVideoCaps();
/// Every `DMA_DRM` format that needs no unpacking.
CapsPtr linearDmaBufCaps();
/// What is let in even if it cannot be read, so that requireReadable() can say why.
CapsPtr refusableVideoCaps();

/// The stored formats that are read as one of `plain`, which is in system memory.
CapsPtr storedFormsOf(const GstCaps *plain);
/// What frames of `caps` are once they are plain and in system memory. It leaves out those that
/// cannot be read.
CapsPtr plainFormsOf(const GstCaps *caps);

/// Those of a source's `offer` that are `welcome`, or else the least work to read. Decoders choose
/// by an order of their own, so they must not be told of the rest.
CapsPtr easiestOf(GstCaps *offer, GstCaps *welcome);

} // namespace onnxinfer::gst
