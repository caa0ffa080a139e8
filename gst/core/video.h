// GStreamer's video frames, as the engine sees them.
#pragma once

#include "engine/vision/frame.h"
#include "engine/vision/geometry.h"
#include "gst/core/video_formats.h"

#include <optional>

namespace onnxinfer::gst {

/// Bytes from the start of a plane's row to a component's first sample.
unsigned componentOffset(const GstVideoFormatInfo &format, unsigned c);

/// The frames as they are read: in the plain format, if theirs is another. Throws if there is none.
GstVideoInfo parseVideoCaps(const GstCaps *caps);

/// What a tag event says about the stream's rotation, if anything.
std::optional<vision::Orientation> orientationTag(GstEvent *tagEvent);
std::optional<vision::Orientation> orientationIn(GstTagList *tags);

/// Where in a buffer's pixels its picture lies.
///
/// Results count in the picture that the caps describe. Decoders and videocrop put the cropped size
/// in the caps, so `picture` is then the crop. When the caps give the uncropped size, `picture` is
/// the whole buffer and only `visible` shrinks.
struct FrameWindow {
    vision::Rect picture;
    vision::Rect visible;
};

FrameWindow frameWindow(const GstVideoInfo &info, GstBuffer *frame);

/// Whether the meta leaves the format to the caps' `drm-format`.
bool isOfDrmFormat(const GstVideoMeta &meta);
/// `info` with the frame's own interlacing, and the size, offsets and strides of its video meta.
GstVideoInfo storedInfo(GstVideoInfo info, GstBuffer *frame);
/// All but where the samples are.
vision::Frame frameFormat(const GstVideoInfo &info);

class MappedFrame {
public:
    /// Throws if the buffer is too small for the format.
    MappedFrame(const GstVideoInfo &info, GstBuffer *buffer, GstMapFlags flags);
    ~MappedFrame() { gst_video_frame_unmap(&frame_); }
    MappedFrame(const MappedFrame &) = delete;
    MappedFrame &operator=(const MappedFrame &) = delete;

    GstVideoFrame *get() { return &frame_; }
    /// All of the buffer's pixels, before any crop. The format must be plain.
    vision::Frame pixels() const;

private:
    GstVideoFrame frame_{};
};

/// For elements that read no pixels, and so take any format in any memory.
inline CapsPtr anyVideoCaps()
{
    return CapsPtr(gst_caps_from_string("video/x-raw(ANY)"));
}

/// Fills in only the size, since the format may be one that only a device understands.
inline GstVideoInfo parseVideoSize(const GstCaps *caps)
{
    GstVideoInfo info{};
    if (!gst_structure_get(gst_caps_get_structure(caps, 0), "width", G_TYPE_INT, &info.width,
                           "height", G_TYPE_INT, &info.height, nullptr))
        fail("these caps need a width and a height: {}", toString(caps));
    return info;
}

} // namespace onnxinfer::gst
