#include "tools/picture_files.h"

#include "engine/base/error.h"
#include "engine/base/file.h"
#include "engine/base/handle.h"
#include "engine/settings/statement.h"
#include "engine/vision/exif_scanner.h"

#include <gdk-pixbuf/gdk-pixbuf.h>
#include <libexif/exif-data.h>

#include <algorithm>
#include <cmath>
#include <cstring>

namespace onnxinfer::tools {
namespace {

using namespace std::string_view_literals;
using Pixbuf = Handle<GdkPixbuf, g_object_unref>;
using OwnedError = Handle<GError, g_error_free>;
using vision::Orientation;

constexpr int64_t kMostPixels = int64_t{1} << 27;
constexpr size_t kLargestFile = size_t{1} << 30;

std::optional<Orientation> orientationNumbered(int64_t exif)
{
    using enum Orientation;
    constexpr std::array all{Identity,         FlipHorizontal, Rotate180,        FlipVertical,
                             FlipMainDiagonal, Rotate90,       FlipAntiDiagonal, Rotate270};
    return exif >= 1 && exif <= std::ssize(all) ? std::optional(all[exif - 1]) : std::nullopt;
}

std::optional<Orientation> orientationInTiff(std::string_view tiff)
{
    const std::string block = std::string("Exif\0\0"sv).append(tiff);
    const Handle<ExifData, exif_data_unref> exif(
        exif_data_new_from_data(reinterpret_cast<const uint8_t *>(block.data()), block.size()));
    const ExifEntry *entry =
        exif ? exif_content_get_entry(exif->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
    if (!entry || entry->format != EXIF_FORMAT_SHORT || entry->size < sizeof(ExifShort))
        return std::nullopt;
    return orientationNumbered(exif_get_short(entry->data, exif_data_get_byte_order(exif.get())));
}

/// gdk-pixbuf reads that of a JPEG or a TIFF, but not that of a PNG or a WebP.
Orientation orientationOf(GdkPixbuf *pixbuf, std::string_view contents)
{
    if (const char *number = gdk_pixbuf_get_option(pixbuf, "orientation"))
        return orientationNumbered(g_ascii_strtoll(number, nullptr, 10))
            .value_or(Orientation::Identity);
    if (!contents.starts_with("\x89PNG") && !contents.starts_with("RIFF"))
        return Orientation::Identity;
    vision::ExifScanner scanner(orientationInTiff);
    scanner.read(contents);
    return scanner.takeOrientation();
}

/// gdk-pixbuf would fill in the rest of these, and say nothing.
bool isCutShort(std::string_view file)
{
    if (uint32_t size = 0; file.starts_with("BM") && file.size() >= 2 + sizeof(size)) {
        std::memcpy(&size, &file[2], sizeof(size));
        return file.size() < GUINT32_FROM_LE(size);
    }
    // A trailer ends it, though some writers pad that.
    if (file.starts_with("GIF8"))
        return !file.substr(0, file.find_last_not_of("\0\r\n "sv) + 1).ends_with("\0;"sv);
    if (!file.starts_with("\xff\xd8"))
        return false;
    // The segments before the pixels may hold a thumbnail, with an end of its own.
    size_t at = 2;
    while (at + 4 <= file.size() && file[at] == '\xff' && file[at + 1] != '\xda')
        at += file[at + 1] == '\xff' ? 1 : 2 + (uint8_t(file[at + 2]) << 8 | uint8_t(file[at + 3]));
    return file.find("\xff\xd9", at) == std::string_view::npos;
}

Picture turnedUpright(const GdkPixbuf *stored, Orientation orientation)
{
    const int width = gdk_pixbuf_get_width(stored), height = gdk_pixbuf_get_height(stored);
    const ptrdiff_t rowStride = gdk_pixbuf_get_rowstride(stored);
    const ptrdiff_t pixelBytes = gdk_pixbuf_get_n_channels(stored);
    Picture picture = swapsAxes(orientation) ? Picture(height, width) : Picture(width, height);

    const vision::Affine turn = fromUprightFractions(orientation, 1, 1);
    const auto bytes = [&](float x, float y, int columns = 1, int rows = 1) {
        return std::lround(x) * columns * pixelBytes + std::lround(y) * rows * rowStride;
    };
    const uint8_t *corner =
        gdk_pixbuf_read_pixels(stored) + bytes(turn.x0, turn.y0, width - 1, height - 1);
    const ptrdiff_t across = bytes(turn.xx, turn.yx), down = bytes(turn.xy, turn.yy);
    uint8_t *to = picture.pixels.data();
    for (int y = 0; y < picture.height; ++y) {
        for (int x = 0; x < picture.width; ++x)
            to = std::copy_n(corner + y * down + x * across, 3, to);
    }
    return picture;
}

/// Not from memory with a GdkPixbufLoader, which takes half a PNG for a whole one.
Pixbuf decode(const std::filesystem::path &file)
{
    int width = 0;
    int height = 0;
    const bool isKnown = gdk_pixbuf_get_file_info(file.c_str(), &width, &height) != nullptr;
    require(int64_t{width} * height <= kMostPixels,
            "the picture '{}' has {}x{} pixels, and the limit is {}; scale it down", file.string(),
            width, height, kMostPixels);

    GError *error = nullptr;
    Pixbuf decoded(gdk_pixbuf_new_from_file(file.c_str(), &error));
    if (!decoded)
        fail("cannot read the picture '{}': {}{}", file.string(), OwnedError(error)->message,
             isKnown ? "" : "; give a PNG or JPEG file");
    return decoded;
}

std::string encode(const Picture &picture, bool asJpeg, const char *comment)
{
    const Pixbuf pixbuf(gdk_pixbuf_new_from_data(picture.pixels.data(), GDK_COLORSPACE_RGB, FALSE,
                                                 8, picture.width, picture.height,
                                                 picture.width * 3, nullptr, nullptr));
    char *bytes = nullptr;
    gsize size = 0;
    GError *error = nullptr;
    const char *option = asJpeg ? "quality" : comment ? "tEXt::Comment" : nullptr;
    if (!gdk_pixbuf_save_to_buffer(pixbuf.get(), &bytes, &size, asJpeg ? "jpeg" : "png", &error,
                                   option, asJpeg ? "92" : comment, nullptr))
        fail("cannot encode a picture of {}x{}: {}", picture.width, picture.height,
             OwnedError(error)->message);
    std::string contents(Handle<char, g_free>(bytes).get(), size);
    // It has no option for a JPEG's comment, whose place is after the JFIF header.
    constexpr size_t afterHeader = 20;
    if (asJpeg && comment)
        contents.insert(afterHeader,
                        std::string{'\xff', '\xfe', 0, char(2 + std::strlen(comment))} + comment);
    return contents;
}

} // namespace

Picture readPicture(const std::filesystem::path &file)
{
    const std::string contents = readFile(file, "picture", kLargestFile);
    require(!isCutShort(contents), "the picture '{}' is cut short; copy it again", file.string());
    const Pixbuf stored = decode(file);
    return turnedUpright(stored.get(), orientationOf(stored.get(), contents));
}

bool namesJpeg(const std::filesystem::path &file)
{
    const std::string suffix = inLowerCase(file.extension().string());
    return suffix == ".jpg" || suffix == ".jpeg";
}

void writePicture(const std::filesystem::path &file, const Picture &picture, const char *comment)
{
    const std::string contents = encode(picture, namesJpeg(file), comment);
    GError *error = nullptr;
    if (!g_file_set_contents(file.c_str(), contents.data(), std::ssize(contents), &error))
        fail("cannot write '{}': {}", file.string(), OwnedError(error)->message);
}

bool hasComment(const std::filesystem::path &file, std::string_view comment)
{
    std::string head(256, '\0');
    if (std::error_code missing; is_regular_file(file, missing))
        std::ifstream(file, std::ios::binary).read(head.data(), std::ssize(head));
    return head.find(comment) != std::string::npos;
}

} // namespace onnxinfer::tools
