// Finding the EXIF in photos' files, for which way is up.
#pragma once

#include "engine/vision/geometry.h"

#include <deque>
#include <optional>
#include <string>

namespace onnxinfer::vision {

/// For a stream of JPEGs, PNGs or WebPs, which may come in any pieces.
class ExifScanner {
public:
    /// Is given a picture's EXIF, from its TIFF header on.
    using Parser = std::optional<Orientation> (*)(std::string_view tiff);

    explicit ExifScanner(Parser parse) : parse_(parse) {}

    void read(std::string_view bytes);
    /// Of the picture that is decoded next. Identity if it does not say.
    Orientation takeOrientation();

private:
    enum class Format : uint8_t { Unknown, Jpeg, Png, Webp };

    /// Returns how many bytes it has dealt with.
    size_t seekPicture(std::string_view bytes);
    /// These look at `held_`, and say what they want next.
    void readJpegSegment();
    void readChunk();
    void readExif(std::string_view payload);
    void want(size_t count, size_t afterSkipping = 0);

    Parser parse_;
    /// Of the picture whose segments are being followed. Unknown in between.
    Format format_ = Format::Unknown;
    /// A segment's start, or all of it if it is EXIF. Between pictures, the last few bytes.
    std::string held_;
    size_t wanted_ = 0;
    size_t toSkip_ = 0;
    std::deque<std::optional<Orientation>> pictures_;
};

} // namespace onnxinfer::vision
