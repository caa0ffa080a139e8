// The shapes of objects: masks, outlines and keypoints.
#pragma once

#include "engine/vision/draw/canvas.h"
#include "engine/vision/results/results.h"

#include <array>
#include <optional>

namespace onnxinfer::drawing {

/// Clockwise.
std::array<vision::Point, 4> turnedCorners(const vision::Box &box, float angle);

/// The part of a box that is on the canvas, at least one pixel of it. An application may have put
/// any numbers there.
std::optional<vision::Rect> visiblePart(const vision::Box &box, const Canvas &canvas);

/// Takes results in the canvas's pixels.
class ObjectPainter {
public:
    ObjectPainter(Canvas &canvas, int lineWidth) : canvas_(canvas), lineWidth_(lineWidth) {}

    /// Thinner for a small box, which it would otherwise fill.
    int lineWidthFor(const vision::Box &box) const;

    void drawMask(const vision::Findings &findings, Color color);
    /// Dashed for a prediction, and only the corners for a tentative track.
    void drawOutline(const vision::Object &object, Color color);
    void drawKeypoints(const std::vector<vision::Keypoint> &keypoints, Color color);

private:
    void drawTurned(const vision::Object &object, float angle, Color color);
    void drawUpright(const vision::Object &object, Color color);
    void drawStroke(const Stroke &stroke, const Pen &pen, Color color);

    Canvas &canvas_;
    int lineWidth_;
};

} // namespace onnxinfer::drawing
