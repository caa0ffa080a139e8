// A photo says in its EXIF which way is up, but decoders do not read that. Only jpegparse does,
// which decodebin leaves out before GStreamer 1.24, and whose tag stays on for later pictures.
#pragma once

#include "engine/vision/geometry.h"
#include "gst/library/for_plugin.h"

#include <gst/gst.h>

#include <deque>
#include <optional>
#include <string>

namespace onnxinfer::gst {

/// For a stream of JPEGs, PNGs or WebPs, which may come in any pieces.
class ExifScanner {
public:
    void read(std::string_view bytes);
    /// Of the picture that is decoded next. Identity if it does not say.
    vision::Orientation takeOrientation();

private:
    enum class Format : uint8_t { Unknown, Jpeg, Png, Webp };

    /// Returns how many bytes it has dealt with.
    size_t seekPicture(std::string_view bytes);
    /// These look at `held_`, and say what they want next.
    void readJpegSegment();
    void readChunk();
    void readExif(std::string_view payload);
    void want(size_t count, size_t afterSkipping = 0);

    /// Of the picture whose segments are being followed. Unknown in between.
    Format format_ = Format::Unknown;
    /// A segment's start, or all of it if it is EXIF. Between pictures, the last few bytes.
    std::string held_;
    size_t wanted_ = 0;
    size_t toSkip_ = 0;
    std::deque<std::optional<vision::Orientation>> pictures_;
};

/// From now on, each decoder of photos in the pipeline of `element` tags each by its EXIF.
ONNXINFER_FOR_PLUGIN void watchExif(GstElement *element);

/// Of a frame that was tagged in this way.
ONNXINFER_FOR_PLUGIN std::optional<vision::Orientation> exifOrientationOf(GstBuffer *frame);

} // namespace onnxinfer::gst
