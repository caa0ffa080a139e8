#include "engine/vision/decode/parts/distance_head.h"

namespace onnxinfer::vision {
namespace {

/// The mean of 0, 1, 2... under the softmax of the logits from `first`.
float expectedBin(TableRow logits, int first, int bins)
{
    float peak = logits[first];
    for (int i = 1; i < bins; ++i)
        peak = std::max(peak, logits[first + i]);
    float sum = 0;
    float weighted = 0;
    for (int i = 0; i < bins; ++i) {
        const float weight = std::exp(logits[first + i] - peak);
        sum += weight;
        weighted += weight * float(i);
    }
    return weighted / sum;
}

Cell cellOfRow(const DistanceLevel &level, int row)
{
    return level.grid.cell(row / int(level.scores.rows / level.grid.count()));
}

} // namespace

DistanceHead::DistanceHead(const ModelDescription &model, DistanceLayout layout)
    : layout_(std::move(layout))
{
    layout_.cellOffset = cellOffsetOr(model.profile->settings, layout_.cellOffset);
    int firstRow = 0;
    for (DistanceLevel &level : layout_.levels) {
        level.scores.chooseActivation(model, Activation::Sigmoid);
        level.scores.firstRow = firstRow;
        firstRow += level.scores.rows;
    }
}

void DistanceHead::specialise(Family &family) const
{
    if (classCount() == 1 && (layout_.points == 5 || layout_.points == 17))
        family.label = layout_.points == 5 ? "face" : "person";
}

void DistanceHead::propose(Outputs outputs, const Filter &filter,
                           std::vector<Candidate> &candidates)
{
    for (DistanceLevel &level : layout_.levels) {
        const size_t earlier = candidates.size();
        level.scores.propose(outputs, filter, candidates);
        for (Candidate &candidate : std::span(candidates).subspan(earlier)) {
            const int row = candidate.row - level.scores.firstRow;
            candidate.box = boxOf(level.distances.row(outputs, row), cellOfRow(level, row));
        }
    }
}

Findings DistanceHead::describe(Outputs outputs, const Candidate &candidate)
{
    Findings findings;
    auto level = layout_.levels.begin();
    while (candidate.row >= level->scores.firstRow + level->scores.rows)
        ++level;
    const int row = candidate.row - level->scores.firstRow;
    for (int i = 0; i < layout_.points; ++i) {
        const TableRow point = level->points.from(i * layout_.pointValues).row(outputs, row);
        const float offset[] = {point[0] * layout_.pointScale, point[1] * layout_.pointScale};
        findings.keypoints.push_back({cellOfRow(*level, row).point(offset), layout_.pointValues > 2
                                                                                ? sigmoid(point[2])
                                                                                : candidate.score});
    }
    return findings;
}

Box DistanceHead::boxOf(TableRow distances, Cell cell) const
{
    const int bins = layout_.bins;
    const auto distance = [&](int side) {
        return (bins > 1 ? expectedBin(distances, side * bins, bins) : distances[side]) *
               float(cell.stride);
    };
    const float offset[] = {layout_.cellOffset, layout_.cellOffset};
    const Point centre = cell.point(offset);
    const float left = distance(0);
    const float top = distance(1);
    return {centre.x - left, centre.y - top, left + distance(2), top + distance(3)};
}

} // namespace onnxinfer::vision
