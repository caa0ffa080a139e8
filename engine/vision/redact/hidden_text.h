// Text that a model has read must not outlive the pixels that it was read from.
#pragma once

#include "engine/vision/redact/coverage.h"
#include "engine/vision/redact/settings.h"
#include "engine/vision/results/results.h"

namespace onnxinfer::redaction {

bool hasText(const vision::Results &results);

class TextRemover {
public:
    /// Removes the text of each object that `hidden` touches, of those that the settings hide with
    /// all that is inside or around them, and of the frame. Returns what it has removed.
    std::set<std::string> remove(vision::Results &results, const Coverage &hidden,
                                 const RedactSettings &settings);

    /// Whether it may have work in a frame of which nothing is hidden.
    bool remembersTracks() const { return !tracks_.empty(); }

private:
    /// Those that had text while something in them was hidden. The tracker repeats that text after
    /// the number plate has turned away.
    std::set<int64_t> tracks_;
};

} // namespace onnxinfer::redaction
