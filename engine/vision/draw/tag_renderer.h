// Text -> small opaque pictures.
#pragma once

#include "engine/base/handle.h"
#include "engine/vision/draw/canvas.h"

#include <pango/pango.h>

#include <map>
#include <memory>
#include <string>

namespace onnxinfer::drawing {

/// Keeps its own fonts, and the tags that it made lately. One thread at a time.
class TagRenderer {
public:
    struct Style {
        Color background = 0; ///< The text is black or white, whichever stands out more.
        int fontSize = 0;     ///< Pixels.
        int maxWidth = 0;     ///< Longer text ends with an ellipsis.

        auto operator<=>(const Style &) const = default;
    };

    TagRenderer();

    /// One line of plain text in any script.
    std::shared_ptr<const Image> render(const std::string &text, const Style &style);

private:
    Image rasterise(const std::string &text, const Style &style);

    Handle<PangoContext, g_object_unref> context_;
    std::map<std::pair<Style, std::string>, std::shared_ptr<const Image>> cache_;
    size_t cachedPixels_ = 0;
};

} // namespace onnxinfer::drawing
