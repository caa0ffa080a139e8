// What the overlay says about a result.
#pragma once

#include "engine/vision/results/results.h"

namespace onnxinfer::drawing {

/// One line in pieces. Scores change with every frame and names do not, so the pieces recur far
/// more often than the lines, and can be rendered once.
using Caption = std::vector<std::string>;

/// Of a caption as it is drawn, in pixels.
struct TagSize {
    int width = 0;
    int height = 0;
};

/// How much of an object's caption there is room for, the longest first.
enum class Wording : uint8_t {
    Whole,
    WithoutScores,
    IdAndName,
    Id, ///< Or the name of one that has none.
};

Caption captionOf(const vision::Object &object, Wording wording);
/// For a whole frame: a line for each finding that has no shape.
std::vector<Caption> captionsOf(const vision::Findings &findings);

} // namespace onnxinfer::drawing
