// YOLOv5 and YOLOv7: a row for each anchor of each cell, holding a box, objectness and the classes'
// scores. The rows are in pixels, or else the raw maps of the last convolutions.
#include "engine/base/error.h"
#include "engine/vision/decode/parts/anchors.h"
#include "engine/vision/decode/parts/dense_yolo.h"
#include "engine/vision/decode/parts/detector_clues.h"

namespace onnxinfer::vision {
namespace {

constexpr int kBeforeClasses = 5;
constexpr int kUsualAnchors = 3;

constexpr std::string_view kThreeLevelAnchors =
    "anchors=10x13,16x30,33x23;30x61,62x45,59x119;116x90,156x198,373x326";
constexpr std::string_view kFourLevelAnchors =
    "anchors=19x27,44x40,38x94;96x68,86x152,180x137;140x301,303x264,238x542;"
    "436x615,739x380,925x792";

constexpr std::string_view kYolov7Anchors =
    "anchors=12x16,19x36,40x28;36x75,76x55,72x146;142x110,192x243,459x401";

/// The rows of one anchor, one for each cell of a grid.
struct AnchorMap {
    Table table;
    Grid grid;
    AnchorSize size;
};

struct RawMaps {
    std::vector<AnchorMap> maps;
    int columns = 0;
    /// Why they cannot be decoded, if so.
    std::string problem;
};

class RawYolov5Head : public Head {
public:
    RawYolov5Head(const ModelDescription &model, RawMaps raw, Evidence evidence)
        : raw_(std::move(raw)), evidence_(evidence), input_(yoloInputSettings(model))
    {
        const bool activated = endsInProbabilities(model, raw_.maps[0].table.output);
        activation_ = neededActivation(model, raw_.maps[0].table.output)
                          .value_or(activated ? Activation::None : Activation::Sigmoid);
        exponential_ = model.profile->settings.among<bool>("offset-encoding", {"sigmoid", "exp"})
                           .value_or(false);
    }

    Evidence evidence() const override { return evidence_; }
    std::string inputSettings() const override { return input_; }
    void specialise(Family & /*family*/) const override
    {
        require(raw_.problem.empty(), "{}", raw_.problem);
    }
    int classCount() const override { return raw_.columns - kBeforeClasses; }

    void propose(Outputs outputs, const Filter &filter, std::vector<Candidate> &candidates) override
    {
        int firstRow = 0;
        for (const AnchorMap &map : raw_.maps) {
            const ScoreTable scores{.table = map.table.from(kBeforeClasses),
                                    .rows = int(map.grid.count()),
                                    .columns = classCount(),
                                    .activation = activation_,
                                    .firstRow = firstRow};
            const size_t earlier = candidates.size();
            scores.proposeWithObjectness(outputs, filter, candidates);
            for (Candidate &candidate : std::span(candidates).subspan(earlier)) {
                const int cell = candidate.row - firstRow;
                candidate.box = boxOf(map.table.row(outputs, cell), map.grid.cell(cell), map.size);
            }
            firstRow += scores.rows;
        }
    }

private:
    Box boxOf(TableRow row, Cell cell, AnchorSize anchor) const
    {
        const auto bounded = [&](int column) {
            return activation_ == Activation::None ? row[column] : sigmoid(row[column]);
        };
        // The exponential form is YOLOv3's and YOLOv4's.
        const auto offset = [&](int column) {
            return exponential_ ? bounded(column) : 2 * bounded(column) - 0.5f;
        };
        const auto factor = [&](int column) {
            return exponential_ ? std::exp(row[column]) : 4 * bounded(column) * bounded(column);
        };
        const float centre[] = {offset(0), offset(1)};
        return boxAround(cell.point(centre), factor(2) * anchor.width, factor(3) * anchor.height);
    }

    RawMaps raw_;
    Evidence evidence_;
    std::string input_;
    Activation activation_;
    bool exponential_;
};

/// Adds the maps of `level` if this output has them, in any of the layouts in use.
bool addRawMaps(RawMaps &raw, const AnchorLevel &level, const Shape &shape, int output)
{
    const int64_t anchors = std::ssize(level.sizes);
    const int64_t rows = level.grid.rows;
    const int64_t columns = level.grid.columns;
    const int64_t cells = level.grid.count();
    const int64_t length =
        isConcrete(shape) && cells > 0 ? elementCount(shape) / anchors / cells : 0;
    if (length <= kBeforeClasses || (raw.columns != 0 && length != raw.columns))
        return false;

    Table table{output};
    int64_t anchorStep = cells * length;
    if (shape == Shape{1, anchors, rows, columns, length}) {
        table.rowStep = length;
    } else if (shape == Shape{1, anchors * length, rows, columns} ||
               shape == Shape{1, anchors, length, rows, columns}) {
        table.columnStep = cells;
    } else if (shape == Shape{1, rows, columns, anchors * length} ||
               shape == Shape{1, rows, columns, anchors, length}) {
        table.rowStep = anchors * length;
        anchorStep = length;
    } else {
        return false;
    }
    raw.columns = int(length);
    for (const AnchorSize &size : level.sizes) {
        raw.maps.push_back({table, level.grid, size});
        table.first += anchorStep;
    }
    return true;
}

/// Its pooling layers tell a YOLOv7 from its tiny variant, and both from the rest.
bool isFullYolov7(const ModelDescription &model)
{
    return countOf(model, "MaxPool") == 8 && !usesAny(model, {"LeakyRelu"});
}

/// Training on other data fits new anchors, and the earlier YOLOs have others and decode otherwise.
bool hasStockAnchors(const ModelDescription &model, int classes)
{
    const bool isLeaky = usesAny(model, {"LeakyRelu"}) && !hasFocusStem(model);
    const bool isEarlier =
        usesAny(model, {"Softplus", "Mish"}) || (isLeaky && countOf(model, "MaxPool") != 6);
    return !isDeep(model) || (classes == 80 && !isEarlier);
}

std::unique_ptr<Head> matchRawYolov5(const ModelDescription &model)
{
    const Settings &stated = model.profile->settings;
    const int outputs = int(model.outputs.size());
    const std::string_view usual = outputs == 4          ? kFourLevelAnchors
                                   : isFullYolov7(model) ? kYolov7Anchors
                                                         : kThreeLevelAnchors;
    if (outputs == 0 || model.outputs[0].type.rank() < 4 ||
        (!stated.has("anchors") && outputs != 3 && outputs != 4))
        return nullptr;
    const auto levels = anchorLevels(model, stated.over({usual, "the family yolov5"}));
    if (std::ssize(levels) != outputs)
        return nullptr;

    RawMaps raw;
    for (const AnchorLevel &level : levels) {
        int output = 0;
        while (output < outputs &&
               !addRawMaps(raw, level, model.outputs[output].type.shape, output))
            ++output;
        if (output == outputs)
            return nullptr;
    }
    // With no axis for the anchors, the maps of any pyramid could pass for these.
    const int classes = raw.columns - kBeforeClasses;
    const bool isDistinct = model.outputs[0].type.rank() == 5 || classes == 80 ||
                            statedClassCount(model) == classes ||
                            headWidthsOf(model, 0).contains(kUsualAnchors * raw.columns);
    if (!stated.has("anchors") && !hasStockAnchors(model, classes)) {
        raw.problem = fmt::format(
            "the model '{}' puts out offsets from anchors, but does not say how large they are. "
            "Put those of its training in its .modelinfo, with offset-encoding=exp for a YOLOv3 or "
            "YOLOv4. The likeliest:\n  {}",
            model.name, usual);
    }
    const Evidence unstated = isDistinct ? Evidence::Shapes : Evidence::OnlyIfNamed;
    return std::make_unique<RawYolov5Head>(model, std::move(raw),
                                           stated.has("anchors") ? Evidence::Metadata : unstated);
}

/// The raw maps, joined into one output. Null unless the anchors are stated and fit.
std::unique_ptr<Head> matchJoinedYolov5(const ModelDescription &model, const Matrix &rows)
{
    const auto levels = anchorLevels(model, model.profile->settings);
    const auto isDense = [](const AnchorLevel &level) {
        return std::ranges::max(level.sizes, {}, &AnchorSize::density).density > 1;
    };
    if (anchorCount(levels) != rows.rows || std::ranges::any_of(levels, isDense) ||
        rows.columns <= kBeforeClasses)
        return nullptr;
    RawMaps raw{.columns = rows.columns};
    Table table = rows.table;
    for (const auto &[grid, sizes] : levels) {
        for (const AnchorSize &size : sizes) {
            raw.maps.push_back({table, grid, size});
            table.first += grid.count() * rows.columns;
        }
    }
    return std::make_unique<RawYolov5Head>(model, std::move(raw), Evidence::Metadata);
}

struct RowPlan {
    RowOrder order = RowOrder::Yolov5;
    std::optional<KeypointShape> keypoints;
};

/// Where the keypoints are, if there are any. Their columns hold pixels, and no score's does.
RowPlan planOfRows(const ModelDescription &model, const Matrix &rows)
{
    RowPlan plan;
    if (model.profile->settings.has("keypoint-shape"))
        plan.keypoints = keypointShapeOf(model, 0);
    const int rest = rows.columns - kBeforeClasses;
    const bool isPlain =
        !plan.keypoints && (statedClassCount(model).value_or(80) == rest || rest < 3);
    if (isPlain || rows.rows % kUsualAnchors != 0 || !findPyramid(model, rows.rows / kUsualAnchors))
        return plan;
    const OutputBehaviour *behaviour = behaviourOf(model, rows.table.output);
    if (!behaviour || std::ssize(behaviour->along(0)) != rows.columns)
        return plan;

    std::string kinds;
    for (const Spread &column : behaviour->along(0).subspan(kBeforeClasses))
        kinds += column.most > 2 ? 'p' : 's';
    const auto pixels = int(std::ranges::count(kinds, 'p'));
    const auto first = int(kinds.find('p'));
    if (pixels == 0 || pixels % 2 != 0 || pixels == rest)
        return plan;
    if (first == 0 && int(kinds.find('s')) == pixels)
        return {RowOrder::Yolov5Face, plan.keypoints.value_or(KeypointShape{pixels / 2, 2})};
    for (const int values : {2, 3}) {
        if (!plan.keypoints && first > 0 && rest - first == pixels / 2 * values)
            plan.keypoints = {pixels / 2, values};
    }
    return plan;
}

std::unique_ptr<Head> matchYolov5(const ModelDescription &model)
{
    const auto outputs = findYoloOutputs(model);
    if (!outputs)
        return matchRawYolov5(model);
    const Matrix &rows = outputs->rows;
    if (!endsWithAny(model, rows.table.output, {"Pow", "Mul"})) {
        if (auto head = matchJoinedYolov5(model, rows))
            return head;
    }

    const RowPlan plan = outputs->prototypes ? RowPlan() : planOfRows(model, rows);
    const RowExtras extras{.keypoints = plan.keypoints, .prototypes = outputs->prototypes};
    const int classes = rows.columns - kBeforeClasses - extras.length();
    const bool isCounted = statedClassCount(model) == classes;
    const bool isPyramid =
        rows.rows % kUsualAnchors == 0 && findPyramid(model, rows.rows / kUsualAnchors);
    const bool hasCellsAsRows = isPyramid || isCounted || rows.rows > rows.columns;
    if (classes < 1 || !hasCellsAsRows)
        return nullptr;

    // YOLOv5's repository writes these two keys, and its successor's adds a task.
    const bool hasOwnMetadata =
        isCounted && !metadataOf(model, "stride").empty() && metadataOf(model, "task").empty();
    Evidence evidence = Evidence::OnlyIfNamed;
    if (hasOwnMetadata)
        evidence = Evidence::Metadata;
    else if (isPyramid && !selectsRows(model, rows.table.output))
        evidence = isCounted ? Evidence::Names : Evidence::Shapes;
    return std::make_unique<DenseYoloHead>(model, rows, extras, evidence, plan.order);
}

std::string describeYolov5(const ModelDescription &model)
{
    return fmt::format("one output [1,{},5+classes], or a map [1,3,height,width,5+classes] for "
                       "each stride",
                       kUsualAnchors * pyramidCells(model, 32));
}

} // namespace

extern constexpr Family kYolov5 = {
    .name = "yolov5",
    .description = "YOLOv5 and YOLOv7 objects",
    .match = matchYolov5,
    .expectation = describeYolov5,
    .keys = "anchors, strides, offset-encoding, keypoint-shape, activation",
    .freeSize = kYoloSize,
    .threshold = 0.25f,
    .iouThreshold = 0.45f,
    .builtinLabels = LabelSet::Coco,
};

} // namespace onnxinfer::vision
