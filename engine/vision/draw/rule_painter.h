// How lines, zones and masks look, with their names and counts.
#pragma once

#include "engine/vision/draw/tag_renderer.h"
#include "engine/vision/results/events.h"

#include <set>

namespace onnxinfer::drawing {

/// The rules that have lately had an event, each with the direction of a crossing.
using LitRules = std::set<std::pair<std::string, std::optional<vision::Event::Direction>>>;

/// For one frame, whose rules lead to the canvas's pixels.
class RulePainter {
public:
    RulePainter(Canvas &canvas, TagRenderer &text, int lineWidth,
                std::span<const vision::RuleCounts> rules, const LitRules &lit);

    void drawTints();
    void drawLines();
    /// Clear of `taken` where they can be. Adds their places to it.
    void drawLabels(std::vector<vision::Rect> &taken);

private:
    /// A place along a rule, with the unit vector that crosses it forwards there.
    struct Station {
        vision::Point position;
        vision::Point forward;
    };

    struct Shape {
        const vision::RuleCounts *counts = nullptr;
        std::vector<vision::Point> points;
        std::vector<Stroke> sides;
        /// Evenly spaced, and only those on the canvas.
        std::vector<Station> stations;
        bool isLit = false;
        Color color = 0;
    };

    /// A part of a label. It begins with an arrow, if it has a direction.
    struct Cell {
        Caption caption;
        Color background = 0;
        std::optional<vision::Event::Direction> direction;
    };

    std::vector<Station> stationsOf(const Shape &shape) const;
    std::vector<Stroke> arrowsAcross(const std::vector<Station> &stations) const;
    void drawLine(const Shape &line);
    std::vector<Cell> cellsOf(const Shape &shape) const;
    vision::Rect labelAt(const Shape &shape, const Station &station, TagSize size) const;
    void drawLabel(const Shape &shape, std::vector<vision::Rect> &taken);

    Canvas &canvas_;
    TagRenderer &text_;
    float lineWidth_;
    const LitRules &lit_;
    std::vector<Shape> shapes_;
};

} // namespace onnxinfer::drawing
