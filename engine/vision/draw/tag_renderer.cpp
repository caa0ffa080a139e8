#include "engine/vision/draw/tag_renderer.h"

#include <pango/pangocairo.h>

#include <algorithm>

namespace onnxinfer::drawing {
namespace {

/// Five thousand pieces at 1080p, or three hundred at 8K.
constexpr size_t kMaxLetterBytes = size_t{16} << 20;
constexpr size_t kMaxSizes = 16384;
/// More than fit across any frame; Pango would shape them all before it shortens the line.
constexpr size_t kMaxTextBytes = 1024;
/// Cairo's limit.
constexpr int kMaxTagWidth = 32767;

Handle<PangoContext, g_object_unref> makeFontContext()
{
    // The default font map belongs to a thread, and streaming threads come and go.
    const Handle<PangoFontMap, g_object_unref> fonts(pango_cairo_font_map_new());
    Handle<PangoContext, g_object_unref> context(pango_font_map_create_context(fonts.get()));

    // A desktop's subpixel antialiasing would put coloured fringes into the video.
    const Handle<cairo_font_options_t, cairo_font_options_destroy> options(
        cairo_font_options_create());
    cairo_font_options_set_antialias(options.get(), CAIRO_ANTIALIAS_GRAY);
    pango_cairo_context_set_font_options(context.get(), options.get());
    return context;
}

/// Of each row of a piece's letters.
int letterStride(TagSize size)
{
    return cairo_format_stride_for_width(CAIRO_FORMAT_A8, size.width);
}

Image coloured(const std::vector<uint8_t> &letters, TagSize size, Color background)
{
    const Color ink = inkOn(background);
    const int stride = letterStride(size);
    Image image{size.width, size.height, std::vector<Color>(size_t(size.width) * size.height)};
    for (size_t y = 0; y < size_t(size.height); ++y) {
        const uint8_t *row = &letters[y * stride];
        std::transform(row, row + size.width, &image.pixels[y * size.width], [=](unsigned cover) {
            const unsigned share = cover + cover / 128;
            const auto mix = [=](Color channels) {
                return ((ink & channels) * share + (background & channels) * (256 - share)) >> 8 &
                       channels;
            };
            return mix(0xff00ff) | mix(0x00ff00);
        });
    }
    return image;
}

} // namespace

Color inkOn(Color background)
{
    const unsigned luma = 299 * (background >> 16 & 0xff) + 587 * (background >> 8 & 0xff) +
                          114 * (background & 0xff);
    return luma > 135'000 ? 0x000000 : 0xffffff;
}

void TagRenderer::setFont(int size, int maxWidth)
{
    maxWidth = std::min(maxWidth, kMaxTagWidth);
    if (size == fontSize_ && maxWidth == maxWidth_)
        return;
    fontSize_ = size;
    maxWidth_ = maxWidth;
    sizes_.clear();
    letters_.clear();
    letterBytes_ = 0;
}

TagSize TagRenderer::measure(const Caption &caption)
{
    TagSize whole;
    for (const std::string &piece : caption) {
        if (whole.width > maxWidth_)
            break;
        const TagSize size = sizeOf(piece.substr(0, kMaxTextBytes));
        whole = {whole.width + size.width, std::max(whole.height, size.height)};
    }
    return whole;
}

void TagRenderer::draw(Canvas &canvas, const Caption &caption, const vision::Rect &area,
                       Color background)
{
    int x = area.x;
    for (const std::string &piece : caption) {
        if (x >= area.x + area.width)
            break;
        const std::string text = piece.substr(0, kMaxTextBytes);
        const TagSize size = sizeOf(text);
        // Another script's font may be taller.
        const int slack = area.height - size.height;
        canvas.fill({x, area.y, size.width, slack}, background);
        canvas.draw(coloured(lettersOf(text, size), size, background), x, area.y + slack);
        x += size.width;
    }
}

int TagRenderer::padding() const
{
    return std::max(fontSize_ / 5, 1);
}

TagRenderer::Layout TagRenderer::layOut(const std::string &text)
{
    if (!context_)
        context_ = makeFontContext();
    const Handle<PangoFontDescription, pango_font_description_free> font(
        pango_font_description_from_string("Sans"));
    pango_font_description_set_absolute_size(font.get(), fontSize_ * PANGO_SCALE);
    Layout layout(pango_layout_new(context_.get()));
    pango_layout_set_font_description(layout.get(), font.get());
    pango_layout_set_single_paragraph_mode(layout.get(), TRUE);
    pango_layout_set_ellipsize(layout.get(), PANGO_ELLIPSIZE_END);
    pango_layout_set_width(layout.get(), std::max(maxWidth_ - 2 * padding(), 1) * PANGO_SCALE);
    pango_layout_set_text(
        layout.get(), Handle<char, g_free>(g_utf8_make_valid(text.data(), std::ssize(text))).get(),
        -1);
    return layout;
}

TagSize TagRenderer::sizeOf(const std::string &text)
{
    if (const auto found = sizes_.find(text); found != sizes_.end())
        return found->second;
    if (sizes_.size() >= kMaxSizes)
        sizes_.clear();

    PangoRectangle extent;
    pango_layout_get_pixel_extents(layOut(text).get(), nullptr, &extent);
    // Without any font installed, the extents can be nonsense.
    return sizes_[text] = {std::clamp(extent.width + 2 * padding(), 1, maxWidth_),
                           std::clamp(extent.height, fontSize_, 3 * fontSize_)};
}

const std::vector<uint8_t> &TagRenderer::lettersOf(const std::string &text, TagSize size)
{
    const size_t bytes = size_t(letterStride(size)) * size.height;
    // The size can have changed only if the fonts have.
    if (const auto found = letters_.find(text);
        found != letters_.end() && found->second.size() == bytes)
        return found->second;
    if (letterBytes_ > kMaxLetterBytes) {
        letters_.clear();
        letterBytes_ = 0;
    }
    letterBytes_ += bytes + text.size();
    std::vector<uint8_t> &letters = letters_[text] = std::vector<uint8_t>(bytes);

    const Layout layout = layOut(text);
    // Right-to-left text lies at the far end of the room, so its x is not 0.
    PangoRectangle extent;
    pango_layout_get_pixel_extents(layout.get(), nullptr, &extent);
    const Handle<cairo_surface_t, cairo_surface_destroy> surface(
        cairo_image_surface_create_for_data(letters.data(), CAIRO_FORMAT_A8, size.width,
                                            size.height, letterStride(size)));
    const Handle<cairo_t, cairo_destroy> cairo(cairo_create(surface.get()));
    cairo_move_to(cairo.get(), padding() - extent.x, -extent.y);
    pango_cairo_show_layout(cairo.get(), layout.get());
    cairo_surface_flush(surface.get());
    return letters;
}

} // namespace onnxinfer::drawing
