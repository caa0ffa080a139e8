#include "engine/vision/draw/tag_renderer.h"

#include <pango/pangocairo.h>

#include <algorithm>

namespace onnxinfer::drawing {
namespace {

/// 16 MiB: a thousand tags at 1080p, or fifty at 8K.
constexpr size_t kMaxCachedPixels = size_t{4} << 20;
/// More than fit across any frame; Pango would shape them all before it shortens the line.
constexpr size_t kMaxTextBytes = 1024;
/// Cairo's limit.
constexpr int kMaxTagWidth = 32767;

bool isLight(Color color)
{
    return 299 * (color >> 16 & 0xff) + 587 * (color >> 8 & 0xff) + 114 * (color & 0xff) > 135'000;
}

} // namespace

TagRenderer::TagRenderer()
{
    // The default font map belongs to a thread, and streaming threads come and go.
    const Handle<PangoFontMap, g_object_unref> fonts(pango_cairo_font_map_new());
    context_.reset(pango_font_map_create_context(fonts.get()));

    // A desktop's subpixel antialiasing would put coloured fringes into the video.
    const Handle<cairo_font_options_t, cairo_font_options_destroy> options(
        cairo_font_options_create());
    cairo_font_options_set_antialias(options.get(), CAIRO_ANTIALIAS_GRAY);
    pango_cairo_context_set_font_options(context_.get(), options.get());
}

std::shared_ptr<const Image> TagRenderer::render(const std::string &text, const Style &style)
{
    std::pair key{style, text.substr(0, kMaxTextBytes)};
    if (const auto found = cache_.find(key); found != cache_.end())
        return found->second;

    if (cachedPixels_ > kMaxCachedPixels) {
        cache_.clear();
        cachedPixels_ = 0;
    }
    Image image = rasterise(key.second, style);
    cachedPixels_ += image.pixels.size();
    return cache_[std::move(key)] = std::make_shared<Image>(std::move(image));
}

Image TagRenderer::rasterise(const std::string &text, const Style &style)
{
    const int padding = std::max(style.fontSize / 5, 1);
    const int room = std::max(std::min(style.maxWidth, kMaxTagWidth) - 2 * padding, 1);

    const Handle<PangoFontDescription, pango_font_description_free> font(
        pango_font_description_from_string("Sans"));
    pango_font_description_set_absolute_size(font.get(), style.fontSize * PANGO_SCALE);
    const Handle<PangoLayout, g_object_unref> layout(pango_layout_new(context_.get()));
    pango_layout_set_font_description(layout.get(), font.get());
    pango_layout_set_single_paragraph_mode(layout.get(), TRUE);
    pango_layout_set_ellipsize(layout.get(), PANGO_ELLIPSIZE_END);
    pango_layout_set_width(layout.get(), room * PANGO_SCALE);
    pango_layout_set_text(
        layout.get(), Handle<char, g_free>(g_utf8_make_valid(text.data(), std::ssize(text))).get(),
        -1);

    // Right-to-left text lies at the far end of the room, so its x is not 0.
    PangoRectangle extent;
    pango_layout_get_pixel_extents(layout.get(), nullptr, &extent);
    // Without any font installed, the extents can be nonsense.
    Image image{std::clamp(extent.width, 0, room) + 2 * padding,
                std::clamp(extent.height, style.fontSize, 3 * style.fontSize)};
    image.pixels.assign(size_t(image.width) * image.height, style.background);

    const Handle<cairo_surface_t, cairo_surface_destroy> surface(
        cairo_image_surface_create_for_data(reinterpret_cast<uint8_t *>(image.pixels.data()),
                                            CAIRO_FORMAT_RGB24, image.width, image.height,
                                            image.width * int(sizeof(Color))));
    const Handle<cairo_t, cairo_destroy> cairo(cairo_create(surface.get()));
    const double ink = isLight(style.background) ? 0 : 1;
    cairo_set_source_rgb(cairo.get(), ink, ink, ink);
    cairo_move_to(cairo.get(), padding - extent.x, -extent.y);
    pango_cairo_show_layout(cairo.get(), layout.get());
    cairo_surface_flush(surface.get());
    return image;
}

} // namespace onnxinfer::drawing
