// Text on an opaque ground.
#pragma once

#include "engine/base/handle.h"
#include "engine/vision/draw/canvas.h"
#include "engine/vision/draw/caption.h"

#include <pango/pango.h>

#include <string>
#include <unordered_map>

namespace onnxinfer::drawing {

/// Black or white, whichever stands out more.
Color inkOn(Color background);

/// Draws lines of plain text in any script. It keeps its own fonts, which load only once there is
/// something to say, and the pieces that it made lately. One thread at a time.
class TagRenderer {
public:
    /// In pixels. A piece that is longer than `maxWidth` ends with an ellipsis.
    void setFont(int size, int maxWidth);
    int fontSize() const { return fontSize_; }

    TagSize measure(const Caption &caption);
    /// `area` has the caption's width, and at least its height.
    void draw(Canvas &canvas, const Caption &caption, const vision::Rect &area, Color background);

private:
    using Layout = Handle<PangoLayout, g_object_unref>;

    int padding() const;
    Layout layOut(const std::string &text);
    TagSize sizeOf(const std::string &text);
    /// The share of each pixel that the letters cover, whatever their colour.
    const std::vector<uint8_t> &lettersOf(const std::string &text, TagSize size);

    Handle<PangoContext, g_object_unref> context_;
    int fontSize_ = 0;
    int maxWidth_ = 0;
    /// In a crowd, far more pieces are measured than drawn.
    std::unordered_map<std::string, TagSize> sizes_;
    std::unordered_map<std::string, std::vector<uint8_t>> letters_;
    size_t letterBytes_ = 0;
};

} // namespace onnxinfer::drawing
