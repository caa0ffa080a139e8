#include "engine/vision/decode/parts/raw_yolov8.h"

#include "engine/vision/decode/parts/detector_clues.h"
#include "engine/vision/decode/parts/distance_head.h"
#include "engine/vision/decode/parts/levels.h"
#include "engine/vision/decode/parts/ultralytics.h"

namespace onnxinfer::vision {
namespace {

/// A stride's outputs, by what they hold. There may be no columns of points.
struct Yolov8Parts {
    Table distances;
    Matrix scores;
    Matrix points;
    /// Whether more than the number of channels says so.
    bool isShown = true;
};

/// The distances, the scores and the keypoints, one after another.
std::optional<Yolov8Parts> partsOfOneMap(const ModelDescription &model, const Matrix &map,
                                         int distances, bool hasPoints)
{
    const int rest = map.columns - distances;
    const std::set<int64_t> &widths = headWidthsOf(model, map.table.output);
    const auto stated = statedClassCount(model);
    int classes = hasPoints ? stated.value_or(1) : rest;
    for (const int64_t width : widths) {
        if (hasPoints && !stated && 2 * width < rest && widths.contains(rest - width))
            classes = int(width);
    }
    if (classes < 1 || classes > rest)
        return std::nullopt;

    const bool hasLayers = widths.contains(distances) && widths.contains(classes) &&
                           (!hasPoints || widths.contains(rest - classes));
    return Yolov8Parts{map.table,
                       {map.table.from(distances), map.rows, classes},
                       {map.table.from(distances + classes), map.rows, rest - classes},
                       hasLayers || (!hasPoints && stated.value_or(80) == classes &&
                                     (widths.empty() || widths.contains(classes)))};
}

std::optional<Yolov8Parts> partsOfSeveralMaps(const ModelDescription &model,
                                              std::vector<Matrix> maps, int distances)
{
    const auto boxes = std::ranges::max_element(maps, {}, [&](const Matrix &map) {
        return std::pair(map.columns == distances, !endsInProbabilities(model, map.table.output));
    });
    if (boxes->columns != distances || maps.size() > 3)
        return std::nullopt;
    Yolov8Parts parts{boxes->table};
    maps.erase(boxes);

    // Rockchip's exports add the sum of the scores, which tells nothing new. An angle has that
    // shape.
    const auto stated = statedClassCount(model);
    if (maps.size() == 2 && maps[1].columns == 1 &&
        (endsWithAny(model, maps[1].table.output, {"ReduceSum"}) ||
         (maps[0].columns == 80 && statedYoloTask(model) != YoloTask::Obb)))
        maps.pop_back();
    std::ranges::sort(
        maps, {}, [&](const Matrix &map) { return std::pair(map.columns != stated, map.columns); });
    parts.scores = maps[0];
    if (maps.size() == 2) {
        parts.points = maps[1];
        parts.isShown =
            parts.scores.columns == stated
                ? statedYoloTask(model).value_or(YoloTask::Pose) == YoloTask::Pose
                : parts.scores.columns == 1 && parts.points.columns == kCocoKeypoints.length();
        // Five points of a face, unless it is DOTA's 15 classes and an angle.
        parts.isShown |= !statedYoloTask(model) && parts.scores.columns == 1 &&
                         parts.points.columns == 15 &&
                         parts.scores.table.output < parts.points.table.output;
    }
    return parts;
}

} // namespace

std::unique_ptr<Head> matchRawYolov8(const ModelDescription &model, bool hasPoints)
{
    const std::vector<Level> levels = levelsOf(model);
    if (levels.size() < 2 || levels[0].anchors() != 1)
        return nullptr;

    // YOLO26 and YOLOv6 give the distances themselves.
    const bool hasNoBins = levels[0].parts.size() > 1 &&
                           std::ranges::count(levels[0].parts, 4, &Matrix::columns) == 1 &&
                           std::ranges::count(levels[0].parts, 64, &Matrix::columns) == 0;
    DistanceLayout layout{.bins =
                              model.profile->settings.integer("bins").value_or(hasNoBins ? 1 : 16),
                          .cellOffset = 0.5f,
                          .pointScale = 2,
                          .input = yoloInputSettings(model)};
    std::optional<Yolov8Parts> first;
    for (const auto &[grid, maps] : levels) {
        const auto parts = maps.size() == 1
                               ? partsOfOneMap(model, maps[0], 4 * layout.bins, hasPoints)
                               : partsOfSeveralMaps(model, maps, 4 * layout.bins);
        first = first ? first : parts;
        if (!parts || !first || parts->scores.columns != first->scores.columns ||
            parts->points.columns != first->points.columns)
            return nullptr;
        const Matrix &scores = parts->scores;
        layout.levels.push_back({grid,
                                 {scores.table, scores.rows, scores.columns},
                                 parts->distances,
                                 parts->points.table});
    }
    if (!first || hasPoints != (first->points.columns > 0))
        return nullptr;
    if (hasPoints) {
        const auto shape = keypointShapeOf(model, first->points.columns);
        if (!shape || shape->length() != first->points.columns)
            return nullptr;
        std::tie(layout.points, layout.pointValues) = std::tie(shape->points, shape->values);
    }
    // With any other number of bins, it is NanoDet's too. YOLO26 counts its points otherwise.
    const bool isShown = first->isShown && (layout.bins == 16 || statedYoloTask(model)) &&
                         (!hasPoints || layout.bins > 1);
    layout.evidence = isShown ? Evidence::Graph : Evidence::OnlyIfNamed;
    return std::make_unique<DistanceHead>(model, std::move(layout));
}

} // namespace onnxinfer::vision
