// NanoDet, NanoDet-Plus and PicoDet: for each cell the classes' scores, and for each side of its
// box a distribution over distances. They come in two outputs for each stride, or all in one.
#include "engine/base/error.h"
#include "engine/vision/decode/parts/detector_clues.h"
#include "engine/vision/decode/parts/distance_head.h"
#include "engine/vision/decode/parts/levels.h"

namespace onnxinfer::vision {
namespace {

constexpr int kUsualBins = 8;
constexpr int kYolov8Bins = 16;
constexpr std::string_view kImageNetBgr =
    "color-order=bgr scale=1 mean=103.53,116.28,123.675 std=57.375,57.12,58.395";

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

    DistanceLayout layout{.cellOffset = 0.5f,
                          .input = nanoDetInput(model, "fit=letterbox pad-value=0")};
    for (auto [grid, pair] : levelsOf(model)) {
        if (pair.size() != 2 || pair[0].rows != grid.count())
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
            {grid, {scores.table, scores.rows, scores.columns}, distances.table});
    }
    if (layout.levels.empty())
        return std::nullopt;
    // A YOLO that was cut short has more bins, or 4 distances that would pass for classes here.
    const bool mayBeYolo = layout.bins >= kYolov8Bins || !metadataOf(model, "task").empty() ||
                           (layout.levels[0].scores.columns == 4 && layout.bins != kUsualBins);
    if (!bins && (layout.levels.size() == 1 || mayBeYolo))
        layout.evidence = Evidence::OnlyIfNamed;
    return layout;
}

std::unique_ptr<Head> matchNanoDet(const ModelDescription &model)
{
    const auto output = soleOutput(model);
    const auto rows = output ? Matrix::of(model, *output) : std::nullopt;
    auto layout = rows ? joinedDistances(model, *rows) : separateDistances(model);
    return layout ? std::make_unique<DistanceHead>(model, std::move(*layout)) : nullptr;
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
    .keys = "strides, bins, cell-offset",
    .freeSize = "short-side=416 long-side=416",
    .threshold = 0.4f,
    .iouThreshold = 0.45f,
    .builtinLabels = LabelSet::Coco,
};

} // namespace onnxinfer::vision
