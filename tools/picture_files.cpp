#include "tools/picture_files.h"

#include "engine/base/error.h"
#include "engine/base/handle.h"

#include <gdk-pixbuf/gdk-pixbuf.h>

#include <algorithm>

namespace onnxinfer::tools {
namespace {

using Pixbuf = Handle<GdkPixbuf, g_object_unref>;
using OwnedError = Handle<GError, g_error_free>;

constexpr int64_t kMostPixels = int64_t{1} << 27;

} // namespace

Picture readPicture(const std::filesystem::path &file)
{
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
    const Pixbuf upright(gdk_pixbuf_apply_embedded_orientation(stored.get()));

    Picture picture(gdk_pixbuf_get_width(upright.get()), gdk_pixbuf_get_height(upright.get()));
    const ptrdiff_t rowStride = gdk_pixbuf_get_rowstride(upright.get());
    const ptrdiff_t pixelBytes = gdk_pixbuf_get_n_channels(upright.get());
    const uint8_t *from = gdk_pixbuf_read_pixels(upright.get());
    uint8_t *to = picture.pixels.data();
    for (int y = 0; y < picture.height; ++y) {
        for (int x = 0; x < picture.width; ++x)
            to = std::copy_n(from + y * rowStride + x * pixelBytes, 3, to);
    }
    return picture;
}

void writePng(const std::filesystem::path &file, const Picture &picture)
{
    const Pixbuf pixbuf(gdk_pixbuf_new_from_data(picture.pixels.data(), GDK_COLORSPACE_RGB, FALSE,
                                                 8, picture.width, picture.height,
                                                 picture.width * 3, nullptr, nullptr));
    GError *error = nullptr;
    if (!gdk_pixbuf_save(pixbuf.get(), file.c_str(), "png", &error, nullptr))
        fail("cannot write '{}': {}", file.string(), OwnedError(error)->message);
}

} // namespace onnxinfer::tools
