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

namespace onnxinfer::tools {
namespace {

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
    const std::string block = std::string("Exif\0\0", 6).append(tiff);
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

/// gdk-pixbuf would fill the rest with grey, and say nothing.
bool isJpegCutShort(std::string_view file)
{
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

} // namespace

Picture readPicture(const std::filesystem::path &file)
{
    const std::string contents = readFile(file, "picture", kLargestFile);
    require(!isJpegCutShort(contents), "the picture '{}' is cut short; copy it again",
            file.string());
    int width = 0;
    int height = 0;
    gdk_pixbuf_get_file_info(file.c_str(), &width, &height);
    require(int64_t{width} * height <= kMostPixels,
            "the picture '{}' has {}x{} pixels, and the limit is {}; scale it down", file.string(),
            width, height, kMostPixels);

    GError *error = nullptr;
    const Pixbuf stored(gdk_pixbuf_new_from_file(file.c_str(), &error));
    if (!stored)
        fail("cannot read the picture '{}': {}; give a PNG or JPEG file", file.string(),
             OwnedError(error)->message);
    return turnedUpright(stored.get(), orientationOf(stored.get(), contents));
}

bool namesJpeg(const std::filesystem::path &file)
{
    const std::string suffix = inLowerCase(file.extension().string());
    return suffix == ".jpg" || suffix == ".jpeg";
}

void writePicture(const std::filesystem::path &file, const Picture &picture)
{
    const Pixbuf pixbuf(gdk_pixbuf_new_from_data(picture.pixels.data(), GDK_COLORSPACE_RGB, FALSE,
                                                 8, picture.width, picture.height,
                                                 picture.width * 3, nullptr, nullptr));
    GError *error = nullptr;
    const bool isWritten =
        namesJpeg(file)
            ? gdk_pixbuf_save(pixbuf.get(), file.c_str(), "jpeg", &error, "quality", "92", nullptr)
            : gdk_pixbuf_save(pixbuf.get(), file.c_str(), "png", &error, nullptr);
    if (!isWritten)
        fail("cannot write '{}': {}", file.string(), OwnedError(error)->message);
}

} // namespace onnxinfer::tools
