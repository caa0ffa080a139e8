// How results look when drawn.
#pragma once

#include "engine/vision/draw/rule_painter.h"
#include "engine/vision/draw/tag_font.h"
#include "engine/vision/draw/tag_layout.h"
#include "engine/vision/draw/tag_renderer.h"
#include "engine/vision/draw/trails.h"
#include "engine/vision/results/results.h"

#include <map>

namespace onnxinfer::drawing {

struct AnnotatorSettings {
    bool tags = true;
    /// In pixels. Without one, it follows the canvas.
    std::optional<int> textSize;
    bool trails = false;
};

/// Whether Annotator::draw() would draw anything.
bool worthDrawing(const vision::Results &results);

/// Draws the frames of one stream, or a single picture. One thread at a time.
class Annotator {
public:
    /// For each frame of a stream, drawn or not, with the time since the last.
    void advance(const vision::Results &results, double seconds);
    /// The next frame does not follow from the last.
    void forget();

    /// Draws rules, masks, trails, boxes, keypoints and tags, sized for the canvas. `picture` has
    /// the stored pixels in which the results count.
    void draw(Canvas &canvas, vision::Results results, const vision::Rect &picture,
              const AnnotatorSettings &settings = {});

private:
    class Pass;

    LitRules litRules() const;

    /// In seconds.
    double now_ = 0;
    /// For the list and the rules.
    TagRenderer text_;
    TagRenderer tagText_;
    TagFont tagFont_;
    TagLayout layout_;
    Trails trails_;
    std::map<LitRules::key_type, double> litUntil_;
};

} // namespace onnxinfer::drawing
