#include "engine/vision/decode/parts/masks.h"

#include "engine/vision/decode/parts/clues.h"

namespace onnxinfer::vision {

MasksHead::MasksHead(const ModelDescription &model, const DenseMap &map, Evidence evidence)
    : map_(map), evidence_(evidence),
      holdsLogits_(neededActivation(model, map.output) == Activation::Sigmoid),
      usualThreshold_(maskThreshold(model, 0.5f, false)), size_(usualMapSize(model)),
      thresholds_(map.channels)
{
}

void MasksHead::specialise(Family &family) const
{
    // It is for each cell, since a mask's score is its share of the picture.
    family.threshold = usualThreshold_;
    family.hasBackground = false;
    family.builtinLabels = LabelSet::None;
    family.freeSize = size_;
}

void MasksHead::propose(Outputs outputs, const Filter &filter, std::vector<Candidate> &candidates)
{
    const Rect cells = map_.cellsWithin(filter.visible);
    for (int channel = 0; channel < map_.channels; ++channel) {
        if (!filter.keeps(channel))
            continue;
        const float least = filter.thresholdOf(channel);
        thresholds_[channel] = holdsLogits_ ? std::log(least) - std::log1p(-least) : least;

        CellExtent extent;
        for (int row = cells.y; row < cells.y + cells.height; ++row) {
            for (int column = cells.x; column < cells.x + cells.width; ++column) {
                if (map_.at(outputs, column, row, channel) > thresholds_[channel])
                    extent.add(row, column, column + 1);
            }
        }
        if (extent.cells > 0) {
            const auto share = float(double(extent.cells) / cells.width / cells.height);
            candidates.push_back({channel, channel, share, map_.toInput(extent.box())});
        }
    }
    found_ = candidates;
}

Findings MasksHead::describe(Outputs outputs, const Candidate &candidate)
{
    // With a margin, so that its edge is interpolated like any other.
    const auto [x, y, w, h] = candidate.box;
    const float margin = map_.stride();
    Mask mask = map_.maskOf(outputs, {x - margin, y - margin, w + 2 * margin, h + 2 * margin},
                            thresholds_[candidate.classId], candidate.classId);
    mask.limit = candidate.box;
    return {.mask = std::move(mask)};
}

Findings MasksHead::summarise(Outputs /*outputs*/, const Filter & /*filter*/,
                              std::span<const std::string> names)
{
    std::ranges::sort(found_, {},
                      [](const Candidate &mask) { return std::pair(-mask.score, mask.row); });
    Findings findings;
    for (const Candidate &mask : found_)
        findings.classes.push_back({{}, names[mask.classId], mask.classId, mask.score});
    return findings;
}

} // namespace onnxinfer::vision
