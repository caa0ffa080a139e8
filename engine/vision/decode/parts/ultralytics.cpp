#include "engine/vision/decode/parts/ultralytics.h"

#include "engine/settings/metadata.h"
#include "engine/vision/decode/parts/detector_clues.h"

namespace onnxinfer::vision {
namespace {

constexpr int kMostKeypoints = 4096;

std::optional<Prototypes> prototypesIn(const ModelDescription &model, int output, Matrix rows)
{
    const Shape &shape = model.outputs[output].type.shape;
    if (shape.size() != 4 || shape[0] != 1 || !isConcrete(shape) || elementCount(shape) == 0)
        return std::nullopt;
    for (const bool planar : {true, false}) {
        const int64_t count = shape[planar ? 1 : 3];
        const int64_t height = shape[planar ? 2 : 1];
        const int64_t width = shape[planar ? 3 : 2];
        const Point cell{float(model.inputWidth) / float(width),
                         float(model.inputHeight) / float(height)};
        if (std::abs(cell.x - cell.y) > 0.1f * cell.x || count >= std::max(rows.rows, rows.columns))
            continue;
        return Prototypes{planar ? Table{output, 1, height * width} : Table{output, count, 1},
                          int(count), int(width), int(height), cell};
    }
    return std::nullopt;
}

/// Computes only the cells under `box`, and those beside them that interpolation reads.
Mask weightedMask(Outputs outputs, const Prototypes &prototypes, TableRow weights, const Box &box)
{
    const auto edge = [](float position, int cells) {
        return int(std::clamp(std::floor(position), 0.0f, float(cells)));
    };
    const Point cell = prototypes.cellSize;
    const int left = edge(box.x / cell.x - 0.5f, prototypes.width - 1);
    const int top = edge(box.y / cell.y - 0.5f, prototypes.height - 1);
    const int width = std::max(edge((box.x + box.w) / cell.x + 1.5f, prototypes.width) - left, 1);
    const int height = std::max(edge((box.y + box.h) / cell.y + 1.5f, prototypes.height) - top, 1);

    std::vector<float> values(size_t(width) * height);
    const int64_t step = prototypes.table.rowStep;
    for (int y = 0; y < height; ++y) {
        float *sums = &values[size_t(y) * width];
        const int64_t first = int64_t{top + y} * prototypes.width + left;
        for (int k = 0; k < prototypes.count; ++k) {
            const float *cells = prototypes.table.from(k).row(outputs, first).values;
            const float weight = weights[k];
            for (int x = 0; x < width; ++x)
                sums[x] += weight * cells[x * step];
        }
    }
    return {.width = width,
            .height = height,
            .values = std::make_shared<const std::vector<float>>(std::move(values)),
            .toFrame = {cell.x, 0, float(left) * cell.x, 0, cell.y, float(top) * cell.y},
            .limit = box};
}

/// A broken point stays broken.
Point nearestIn(const Box &box, Point point)
{
    if (!std::isfinite(point.x + point.y))
        return point;
    return {std::max(box.x, std::min(point.x, box.x + box.w)),
            std::max(box.y, std::min(point.y, box.y + box.h))};
}

std::optional<KeypointShape> statedKeypointShape(const ModelDescription &model)
{
    const auto shapeOf = [](const auto &numbers) -> std::optional<KeypointShape> {
        if (numbers.size() != 2 || numbers[0] < 1 || numbers[0] > kMostKeypoints ||
            (numbers[1] != 2 && numbers[1] != 3))
            return std::nullopt;
        return KeypointShape{int(numbers[0]), int(numbers[1])};
    };
    const Settings &settings = model.profile->settings;
    if (settings.has("keypoint-shape")) {
        if (const auto shape = shapeOf(settings.numbers("keypoint-shape")))
            return shape;
        settings.refuse("keypoint-shape", "but must be the number of points and then 2 or 3, the "
                                          "values of each, such as 17,3");
    }
    return shapeOf(integersIn(metadataOf(model, "kpt_shape")));
}

} // namespace

std::optional<YoloTask> statedYoloTask(const ModelDescription &model)
{
    for (const auto &[output, id] : model.profile->tensorIds) {
        if (!id.starts_with("yolo-"))
            continue;
        const auto has = [&text = id](const char *word) { return text.find(word) != text.npos; };
        if (has("-pose"))
            return YoloTask::Pose;
        if (has("-seg"))
            return YoloTask::Segment;
        return has("-obb") ? YoloTask::Obb : YoloTask::Detect;
    }
    if (model.profile->settings.has("keypoint-shape"))
        return YoloTask::Pose;
    constexpr std::string_view tasks[] = {"detect", "pose", "segment", "obb"};
    if (const auto *task = std::ranges::find(tasks, metadataOf(model, "task"));
        task != std::end(tasks))
        return YoloTask(task - tasks);
    return statedKeypointShape(model) ? std::optional(YoloTask::Pose) : std::nullopt;
}

bool isStatedEndToEnd(const ModelDescription &model)
{
    return isCalled(model, 0, {"end2end"}) || metadataOf(model, "end2end") == "True" ||
           metadataOf(model, "head") == "v10Detect" ||
           metadataOf(model, "args").find("'nms': True") != std::string_view::npos;
}

bool isYoloe(const ModelDescription &model)
{
    return metadataOf(model, "head").starts_with("YOLOE") ||
           inLowerCase(metadataOf(model, "description")).find("yoloe") != std::string::npos;
}

bool selectsRows(const ModelDescription &model, int output)
{
    return endsWithAny(model, output, {"TopK", "NonMaxSuppression", "ArgMax"});
}

std::optional<KeypointShape> keypointShapeOf(const ModelDescription &model, int length)
{
    if (const auto stated = statedKeypointShape(model))
        return stated;
    for (const int values : {3, 2}) {
        if (length >= values && length % values == 0)
            return KeypointShape{length / values, values};
    }
    return std::nullopt;
}

std::optional<YoloOutputs> findYoloOutputs(const ModelDescription &model)
{
    const auto countOfRank = [&](int rank) {
        return std::ranges::count(model.outputs, rank,
                                  [](const TensorInfo &output) { return output.type.rank(); });
    };
    const auto stated = outputStatedBy(model, "output");
    std::optional<Matrix> rows;
    for (int i = 0; i < std::ssize(model.outputs) && !rows; ++i)
        rows = Matrix::of(model, stated.value_or(i));
    if (!rows)
        return std::nullopt;
    if (model.outputs.size() == 2) {
        if (const auto prototypes = prototypesIn(model, 1 - rows->table.output, *rows))
            return YoloOutputs{*rows, prototypes};
    }
    if (stated || countOfRank(5) == std::ssize(model.outputs) - 1)
        return YoloOutputs{*rows};
    return std::nullopt;
}

int RowExtras::length() const
{
    if (keypoints)
        return keypoints->length();
    return prototypes ? prototypes->count : int(angle);
}

void RowExtras::specialise(Family &family, int classCount) const
{
    if (angle)
        family.builtinLabels = LabelSet::None;
    if (keypoints && keypoints->points == kCocoKeypoints.points && classCount == 1)
        family.label = "person";
    if (keypoints && keypoints->points == 5 && classCount == 1)
        family.label = "face";
}

void RowExtras::complete(Outputs outputs, std::span<Candidate> candidates, Point itemScale,
                         const Box &itemVisible)
{
    scale = itemScale;
    visible = itemVisible;
    if (!angle)
        return;
    for (Candidate &candidate : candidates)
        candidate.angle = table.row(outputs, candidate.row)[0];
}

Findings RowExtras::describe(Outputs outputs, const Candidate &candidate) const
{
    Findings findings;
    if (prototypes) {
        findings.mask =
            weightedMask(outputs, *prototypes, table.row(outputs, candidate.row), candidate.box);
    }
    if (keypoints) {
        const TableRow row = table.row(outputs, candidate.row);
        findings.keypoints.reserve(keypoints->points);
        for (int i = 0; i < keypoints->length(); i += keypoints->values) {
            findings.keypoints.push_back(
                {nearestIn(visible, {row[i] * scale.x, row[i + 1] * scale.y}),
                 keypoints->values > 2 ? row[i + 2] : candidate.score});
        }
    }
    return findings;
}

} // namespace onnxinfer::vision
