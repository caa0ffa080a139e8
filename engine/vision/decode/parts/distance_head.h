// The head of NanoDet, SCRFD and a YOLOv8 that was cut short: for each cell of each stride, the
// classes' scores, the distances to the box's sides, and perhaps keypoints.
#pragma once

#include "engine/vision/decode/parts/grid.h"
#include "engine/vision/decode/parts/score_table.h"

namespace onnxinfer::vision {

struct DistanceLevel {
    Grid grid;
    /// With the same number of rows for each cell.
    ScoreTable scores;
    /// Left, top, right and bottom, in cells.
    Table distances;
    /// From the cell's corner.
    Table points;
};

struct DistanceLayout {
    std::vector<DistanceLevel> levels;
    /// More than one are the logits of the distances 0, 1, 2...
    int bins = 1;
    /// Where in its cell the distances start.
    float cellOffset = 0;
    int points = 0;
    /// x and y, and perhaps the logit of a score.
    int pointValues = 2;
    /// Cells for each unit of a point's x and y.
    float pointScale = 1;
    Evidence evidence = Evidence::Shapes;
    std::string input;
};

class DistanceHead : public Head {
public:
    DistanceHead(const ModelDescription &model, DistanceLayout layout);

    Evidence evidence() const override { return layout_.evidence; }
    std::string inputSettings() const override { return layout_.input; }
    void specialise(Family &family) const override;
    int classCount() const override { return layout_.levels[0].scores.columns; }
    void propose(Outputs outputs, const Filter &filter,
                 std::vector<Candidate> &candidates) override;
    Findings describe(Outputs outputs, const Candidate &candidate) override;

private:
    Box boxOf(TableRow distances, Cell cell) const;

    DistanceLayout layout_;
};

} // namespace onnxinfer::vision
