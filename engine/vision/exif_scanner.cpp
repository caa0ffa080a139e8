#include "engine/vision/exif_scanner.h"

#include <algorithm>

namespace onnxinfer::vision {
namespace {

using namespace std::string_view_literals;

/// A JPEG's coded pixels cannot hold its signature. A thumbnail does, but lies inside a segment.
constexpr std::string_view kJpegStart = "\xff\xd8\xff";
constexpr std::string_view kPngStart = "\x89PNG\r\n\x1a\n";
constexpr std::string_view kExifPrefix = "Exif\0\0"sv;
constexpr size_t kSegmentHead = 4;
constexpr size_t kChunkHead = 8;
constexpr size_t kWebpHead = 12;
constexpr size_t kLongestExif = size_t{1} << 20;
constexpr size_t kMostPictures = 1024;

bool startsWebp(std::string_view bytes)
{
    return bytes.size() >= kWebpHead && bytes.starts_with("RIFF") && bytes.substr(8, 4) == "WEBP";
}

size_t bigEndian(std::string_view bytes)
{
    size_t number = 0;
    for (const char byte : bytes)
        number = number << 8 | uint8_t(byte);
    return number;
}

size_t littleEndian(std::string bytes)
{
    std::ranges::reverse(bytes);
    return bigEndian(bytes);
}

} // namespace

void ExifScanner::read(std::string_view bytes)
{
    const bool isAfresh = startsWebp(bytes) || bytes.starts_with(kPngStart) ||
                          (format_ == Format::Unknown && bytes.starts_with(kJpegStart));
    // Whatever was not decoded by now never will be.
    if (isAfresh)
        *this = ExifScanner(parse_);
    while (!bytes.empty()) {
        size_t count = 0;
        if (format_ == Format::Unknown) {
            count = seekPicture(bytes);
        } else if (toSkip_ > 0) {
            count = std::min(toSkip_, bytes.size());
            toSkip_ -= count;
        } else {
            count = std::min(wanted_ - held_.size(), bytes.size());
            held_ += bytes.substr(0, count);
            if (held_.size() == wanted_)
                format_ == Format::Jpeg ? readJpegSegment() : readChunk();
        }
        bytes.remove_prefix(count);
    }
}

Orientation ExifScanner::takeOrientation()
{
    if (pictures_.empty())
        return Orientation::Identity;
    const auto orientation = pictures_.front();
    pictures_.pop_front();
    return orientation.value_or(Orientation::Identity);
}

size_t ExifScanner::seekPicture(std::string_view bytes)
{
    const auto begin = [&](Format format, size_t head) {
        format_ = format;
        want(head);
        if (pictures_.size() == kMostPictures)
            pictures_.pop_front();
        pictures_.emplace_back();
    };
    if (startsWebp(bytes) || bytes.starts_with(kPngStart)) {
        begin(startsWebp(bytes) ? Format::Webp : Format::Png, kChunkHead);
        return format_ == Format::Webp ? kWebpHead : kPngStart.size();
    }

    // A signature may lie across two pieces.
    const size_t earlier = held_.size();
    const size_t across = (held_ += bytes.substr(0, 2)).find(kJpegStart);
    const size_t start = across != std::string::npos ? across : bytes.find(kJpegStart);
    if (start == std::string::npos) {
        if (bytes.size() > 2)
            held_ = bytes.substr(bytes.size() - 2);
        held_.erase(0, held_.size() - std::min<size_t>(held_.size(), 2));
        return bytes.size();
    }
    begin(Format::Jpeg, kSegmentHead);
    held_ = "\xff";
    return start + kJpegStart.size() - (across != std::string::npos ? earlier : 0);
}

void ExifScanner::readJpegSegment()
{
    // Markers may be padded.
    if (held_.starts_with("\xff\xff")) {
        held_.erase(0, 1);
        return;
    }
    const size_t length = std::max<size_t>(2 + bigEndian(held_.substr(2, 2)), kSegmentHead);
    const bool mayBeExif = held_.starts_with("\xff\xe1");
    if (mayBeExif && held_.size() < length) {
        wanted_ = length;
        return;
    }
    if (mayBeExif && std::string_view(held_).substr(kSegmentHead).starts_with(kExifPrefix))
        readExif(std::string_view(held_).substr(kSegmentHead));
    // The pixels follow the start of a scan.
    if (!held_.starts_with('\xff') || held_[1] == '\xda')
        format_ = Format::Unknown;
    want(kSegmentHead, length - held_.size());
}

void ExifScanner::readChunk()
{
    const bool isPng = format_ == Format::Png;
    const std::string type = held_.substr(isPng ? 4 : 0, 4);
    const size_t length = isPng ? bigEndian(held_.substr(0, 4)) : littleEndian(held_.substr(4, 4));
    const bool isExif = type == (isPng ? "eXIf" : "EXIF") && length <= kLongestExif;
    if (isExif && held_.size() < kChunkHead + length) {
        wanted_ = kChunkHead + length;
        return;
    }
    if (isExif)
        readExif(std::string_view(held_).substr(kChunkHead));
    // A checksum follows, or else padding to an even length.
    want(kChunkHead, (isExif ? 0 : length) + (isPng ? 4 : length % 2));
}

void ExifScanner::readExif(std::string_view payload)
{
    payload.remove_prefix(payload.starts_with(kExifPrefix) ? kExifPrefix.size() : 0);
    if (!pictures_.empty() && !pictures_.back() && !payload.empty())
        pictures_.back() = parse_(payload);
}

void ExifScanner::want(size_t count, size_t afterSkipping)
{
    held_.clear();
    wanted_ = count;
    toSkip_ = afterSkipping;
}

} // namespace onnxinfer::vision
