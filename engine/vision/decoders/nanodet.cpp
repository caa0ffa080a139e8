// NanoDet, NanoDet-Plus and PicoDet: for each cell the classes' scores, and for each side of its
// box a distribution over distances. They come in two outputs for each stride, or all in one.
#include "engine/base/error.h"
#include "engine/vision/decoders/detector_clues.h"
#include "engine/vision/decoders/grid.h"
#include "engine/vision/decoders/score_table.h"

namespace onnxinfer::vision {
namespace {

constexpr int kUsualBins = 8;
constexpr std::string_view kImageNetBgr =
    "color-order=bgr scale=1 mean=103.53,116.28,123.675 std=57.375,57.12,58.395";

struct DistanceLevel {
    Grid grid;
    ScoreTable scores;
    /// Left, top, right and bottom.
    Table distances;
};

struct DistanceLayout {
    std::vector<DistanceLevel> levels;
    int bins = 0;
    /// Where in its cell the distances start.
    float cellOffset = 0;
    Evidence evidence = Evidence::Shapes;
    std::string input;
};

/// The mean of 0, 1, 2... under the softmax of `logits`.
float expectedBin(const float *logits, int bins)
{
    const float peak = *std::max_element(logits, logits + bins);
    float sum = 0;
    float weighted = 0;
    for (int i = 0; i < bins; ++i) {
        const float weight = std::exp(logits[i] - peak);
        sum += weight;
        weighted += weight * float(i);
    }
    return weighted / sum;
}

class NanoDetHead : public Head {
public:
    NanoDetHead(const ModelDescription &model, DistanceLayout layout) : layout_(std::move(layout))
    {
        layout_.cellOffset = cellOffsetOr(model.profile->settings, layout_.cellOffset);
        int firstRow = 0;
        for (DistanceLevel &level : layout_.levels) {
            level.scores.chooseActivation(model, Activation::Sigmoid);
            level.scores.firstRow = firstRow;
            firstRow += level.scores.rows;
        }
    }

    Evidence evidence() const override { return layout_.evidence; }
    std::string inputSettings() const override { return layout_.input; }
    int classCount() const override { return layout_.levels[0].scores.columns; }

    void propose(Outputs outputs, const Filter &filter, std::vector<Candidate> &candidates) override
    {
        for (const DistanceLevel &level : layout_.levels) {
            const size_t earlier = candidates.size();
            level.scores.propose(outputs, filter, candidates);
            for (Candidate &candidate : std::span(candidates).subspan(earlier)) {
                const int cell = candidate.row - level.scores.firstRow;
                candidate.box =
                    boxOf(level.distances.row(outputs, cell).values, level.grid.cell(cell));
            }
        }
    }

private:
    Box boxOf(const float *logits, Cell cell) const
    {
        const auto distance = [&](int side) {
            return expectedBin(logits + side * layout_.bins, layout_.bins) * float(cell.stride);
        };
        const float offset[] = {layout_.cellOffset, layout_.cellOffset};
        const Point centre = cell.point(offset);
        const float left = distance(0);
        const float top = distance(1);
        return {centre.x - left, centre.y - top, left + distance(2), top + distance(3)};
    }

    DistanceLayout layout_;
};

std::optional<int> statedBins(const ModelDescription &model)
{
    return model.profile->settings.integer("bins");
}

std::string nanoDetInput(const ModelDescription &model, std::string_view layout)
{
    const bool isPicoDet = model.profile->facts.producer.starts_with("Paddle") ||
                           usesAny(model, {"HardSigmoid", "HardSwish"});
    return isPicoDet ? withColours(model, "fit=stretch", kImageNetColours)
                     : withColours(model, layout, kImageNetBgr);
}

/// NanoDet-Plus.
std::optional<DistanceLayout> joinedDistances(const ModelDescription &model, const Matrix &rows)
{
    const auto pyramid = findPyramid(model, rows.rows);
    const auto stated = statedBins(model);
    const int rest = rows.columns - statedClassCount(model).value_or(rows.columns);
    const bool isCounted = rest >= 8 && rest % 4 == 0;
    const int bins = stated.value_or(isCounted ? rest / 4 : kUsualBins);
    const int classes = rows.columns - 4 * bins;
    if (!pyramid || classes < 1)
        return std::nullopt;

    DistanceLayout layout{.bins = bins, .input = nanoDetInput(model, "fit=stretch")};
    Table table = rows.table;
    for (const Grid &grid : pyramid->grids) {
        layout.levels.push_back({grid, {table, int(grid.count()), classes}, table.from(classes)});
        table.first += grid.count() * rows.columns;
    }

    // YOLOX has this shape too, mostly with three strides, and a layer for each part of a row.
    const int output = rows.table.output;
    const std::set<int64_t> &widths = headWidthsOf(model, output);
    const bool isShown = widths == std::set<int64_t>{rows.columns} &&
                         endsUndecoded(model, output) && endsWithAny(model, output, {"Sigmoid"});
    const bool isStock = classes == 80 && !hasFocusStem(model) && !widths.contains(4);
    if (stated)
        layout.evidence = Evidence::Metadata;
    else if (isCounted && metadataOf(model, "task").empty())
        layout.evidence = isShown || isStock ? Evidence::Names : classCountEvidence(model);
    else if (isShown || isStock)
        layout.evidence = Evidence::Graph;
    else if (pyramid->grids.size() < 4 || rows.columns == 5 + 80)
        layout.evidence = Evidence::OnlyIfNamed;
    return layout;
}

/// NanoDet and PicoDet, with their outputs in any order.
std::optional<DistanceLayout> separateDistances(const ModelDescription &model)
{
    std::map<int, std::vector<Matrix>, std::greater<>> byCells;
    for (int i = 0; i < std::ssize(model.outputs); ++i) {
        const auto rows = Matrix::of(model, i);
        if (!rows)
            return std::nullopt;
        byCells[rows->rows].push_back(*rows);
    }
    const auto bins = statedBins(model);
    const auto classes = statedClassCount(model);
    // The better reasons first. With none, the scores come before the distances.
    const auto reasonsToBeDistances = [&](const Matrix &rows) {
        const int output = rows.table.output;
        return std::tuple(rows.columns % 4 == 0 && rows.columns >= 8,
                          bins && rows.columns == 4 * *bins, rows.columns != classes,
                          !endsWithAny(model, output, {"Sigmoid"}),
                          !isCalled(model, output, {"cls", "score"}), rows.columns != 80,
                          rows.columns == 4 * kUsualBins, output);
    };

    const std::vector<int> strides = possibleStrides(model);
    DistanceLayout layout{.cellOffset = 0.5f,
                          .input = nanoDetInput(model, "fit=letterbox pad-value=0")};
    for (auto &[cells, pair] : byCells) {
        const auto stride = std::ranges::find(
            strides, int64_t{cells}, [&](int candidate) { return Grid(model, candidate).count(); });
        if (pair.size() != 2 || stride == strides.end())
            return std::nullopt;
        std::ranges::sort(pair, {}, reasonsToBeDistances);
        const Matrix &scores = pair[0];
        const Matrix &distances = pair[1];
        if (layout.levels.empty())
            layout.bins = distances.columns / 4;
        else if (scores.columns != layout.levels[0].scores.columns)
            return std::nullopt;
        if (layout.bins < 2 || distances.columns != 4 * layout.bins)
            return std::nullopt;
        layout.levels.push_back(
            {Grid(model, *stride), {scores.table, scores.rows, scores.columns}, distances.table});
    }
    if (layout.levels.size() == 1 && !bins)
        layout.evidence = Evidence::OnlyIfNamed;
    return layout.levels.empty() ? std::nullopt : std::optional(layout);
}

std::unique_ptr<Head> matchNanoDet(const ModelDescription &model)
{
    const auto output = soleOutput(model);
    const auto rows = output ? Matrix::of(model, *output) : std::nullopt;
    auto layout = rows ? joinedDistances(model, *rows) : separateDistances(model);
    return layout ? std::make_unique<NanoDetHead>(model, std::move(*layout)) : nullptr;
}

std::string describeNanoDet(const ModelDescription &model)
{
    return fmt::format("scores [1,cells,classes] and distances [1,cells,4*bins] for each stride, "
                       "or one output [1,{},classes+4*bins]",
                       pyramidCells(model, 64));
}

} // namespace

extern constexpr Family kNanoDet = {
    .name = "nanodet",
    .description = "NanoDet, NanoDet-Plus and PicoDet objects",
    .match = matchNanoDet,
    .expectation = describeNanoDet,
    .threshold = 0.4f,
    .iouThreshold = 0.45f,
    .builtinLabels = LabelSet::Coco,
};

} // namespace onnxinfer::vision
