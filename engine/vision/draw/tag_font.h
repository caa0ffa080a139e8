// How large the text of tags is, unless the user says.
#pragma once

#include "engine/vision/draw/tag_layout.h"

namespace onnxinfer::drawing {

/// The frame's font, or a smaller one where that would dwarf most objects, as in a wide view in 4K.
/// It changes only when the objects have kept another size for a while.
class TagFont {
public:
    /// In pixels, and `now` in seconds. There is at least one owner.
    int sizeFor(std::span<const TagOwner> owners, int frameFont, double now);

private:
    std::optional<size_t> step_;
    std::optional<double> unfitSince_;
};

} // namespace onnxinfer::drawing
