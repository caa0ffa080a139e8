// End-to-end YOLOs (v10, 26, and exports with nms=True): a fixed number of finished detections,
// each a box, a score and a class, and perhaps keypoints, a mask's weights or an angle.
#include "engine/base/error.h"
#include "engine/vision/decode/parts/detector_clues.h"
#include "engine/vision/decode/parts/grid.h"
#include "engine/vision/decode/parts/list_outputs.h"
#include "engine/vision/decode/parts/ultralytics.h"

namespace onnxinfer::vision {
namespace {

constexpr int kDetectionColumns = 6;

/// DeepStream-Yolo gives YOLOX these outputs too.
std::string listedYoloInput(const ModelDescription &model)
{
    return hasFocusStem(model) && usesAny(model, {"Exp"}) ? std::string(kYoloxInput)
                                                          : yoloInputSettings(model);
}

bool hasRowForEachCell(const ModelDescription &model, int64_t rows)
{
    return (findPyramid(model, rows) || (rows % 3 == 0 && findPyramid(model, rows / 3))) &&
           !usesAny(model, {"TopK", "NonMaxSuppression"});
}

class EndToEndHead : public ListHead {
public:
    EndToEndHead(const ModelDescription &model, const ListLayout &layout, const RowExtras &extras,
                 Evidence evidence, bool overlaps)
        : ListHead(model, DetectionList(model, {&layout, 1}, std::nullopt), evidence,
                   listedYoloInput(model)),
          extras_(extras), overlaps_(overlaps), problem_(coarseScores(model, layout.score.output))
    {
    }

    void specialise(Family &family) const override
    {
        require(problem_.empty(), "{}", problem_);
        ListHead::specialise(family);
        extras_.specialise(family, classCount());
        if (overlaps_)
            family.iouThreshold = 0.45f;
    }

    void propose(Outputs outputs, const Filter &filter, std::vector<Candidate> &candidates) override
    {
        ListHead::propose(outputs, filter, candidates);
        extras_.complete(outputs, candidates, scale(), filter.visible);
    }

    Findings describe(Outputs outputs, const Candidate &candidate) override
    {
        return extras_.describe(outputs, candidate);
    }

private:
    RowExtras extras_;
    /// Exports for DeepStream have these columns, but keep a row for every cell.
    bool overlaps_;
    std::string problem_;
};

Evidence endToEndEvidence(const ModelDescription &model, const Matrix &rows,
                          const RowExtras &extras)
{
    const int output = rows.table.output;
    const auto task = statedYoloTask(model);
    if (hasDeformableAttention(model) || metadataOf(model, "head") == "RTDETRDecoder")
        return Evidence::OnlyIfNamed;
    if (isStatedEndToEnd(model) && !findPyramid(model, rows.columns))
        return Evidence::Metadata;

    // Rows of any length can be read as having keypoints, or an angle.
    const bool isDistinct =
        extras.length() == 0 || extras.prototypes || (task == YoloTask::Pose && extras.keypoints) ||
        (task == YoloTask::Obb && extras.angle) || extras.length() == kCocoKeypoints.length();
    if (selectsRows(model, output)) {
        const bool isShown =
            isDistinct || endsWithAny(model, output, {"Cos"}) ||
            (extras.keypoints && headWidthsOf(model, output).contains(extras.length()));
        // An exponential is YOLOX's, unless it serves to compare turned boxes.
        const bool isTurned = extras.angle && endsWithAny(model, output, {"Cos"});
        if (!isShown || (endsWithAny(model, output, {"Exp"}) && !isTurned &&
                         !hasRowForEachCell(model, rows.rows)))
            return Evidence::OnlyIfNamed;
        return task ? Evidence::Metadata : Evidence::Graph;
    }
    constexpr int usualRows = 300;
    const bool isDense = rows.rows != usualRows &&
                         (findPyramid(model, rows.rows) || findPyramid(model, rows.columns) ||
                          (rows.rows % 3 == 0 && findPyramid(model, rows.rows / 3)));
    if (isDense || !(isDistinct || extras.angle))
        return Evidence::OnlyIfNamed;
    // Early exports name their task, but do not say that they are end to end.
    return task && isDistinct ? Evidence::Names : Evidence::Shapes;
}

/// DeepStream-Yolo's earlier exports: centres and sizes, the best score and its class, for each
/// cell.
std::unique_ptr<Head> matchListedCells(const ModelDescription &model)
{
    const auto list = model.outputs.size() == 3 ? findListOutputs(model) : std::nullopt;
    if (!list || list->columns != 4 || list->count || !hasRowForEachCell(model, list->rows))
        return nullptr;
    ListLayout layout = list->layouts[0];
    for (const ListLayout &other : list->layouts) {
        if (other.classId && isLastMadeBy(model, other.classId->output, {"ArgMax"}))
            layout = other;
    }
    layout.encoding = BoxEncoding::Cxcywh;
    return std::make_unique<EndToEndHead>(model, layout, RowExtras(), Evidence::Names, true);
}

std::unique_ptr<Head> matchYolov10(const ModelDescription &model)
{
    if (auto head = matchListedCells(model))
        return head;
    const auto outputs = findYoloOutputs(withBatchOfOne(model));
    if (!outputs || model.profile->settings.has("columns"))
        return nullptr;
    const Matrix &rows = outputs->rows;
    const int rest = rows.columns - kDetectionColumns;
    RowExtras extras{.prototypes = outputs->prototypes,
                     .table = rows.table.from(kDetectionColumns)};
    if (!extras.prototypes && rest == 1)
        extras.angle = true;
    else if (!extras.prototypes && rest > 1)
        extras.keypoints = keypointShapeOf(model, rest);
    if (extras.length() != rest)
        return nullptr;

    const Evidence evidence = endToEndEvidence(model, rows, extras);
    // A dense head's columns are no keypoints, whoever says so.
    if (evidence == Evidence::OnlyIfNamed && extras.keypoints &&
        statedYoloTask(model) != YoloTask::Pose && rows.columns > rows.rows)
        return nullptr;
    const ListLayout layout = layoutOfColumns(rows.table, extras.angle ? "cx,cy,w,h,score,class"
                                                                       : "x1,y1,x2,y2,score,class");
    const bool overlaps = endsWithAny(model, rows.table.output, {"ArgMax"}) &&
                          !usesAny(model, {"TopK", "NonMaxSuppression"});
    return std::make_unique<EndToEndHead>(model, layout, extras, evidence, overlaps);
}

std::string describeYolov10(const ModelDescription & /*model*/)
{
    return "one output [1,N,6], with more columns for keypoints, an angle or a mask; or boxes "
           "[1,cells,4] beside scores and classes [1,cells,1]";
}

} // namespace

extern constexpr Family kYolov10 = {
    .name = "yolov10",
    .description = "End-to-end YOLO: YOLOv10, YOLO26 and exports with nms=True",
    .match = matchYolov10,
    .expectation = describeYolov10,
    .keys = "keypoint-shape, box-encoding, box-units",
    .freeSize = kYoloSize,
    .threshold = kUltralyticsThreshold,
    .maxDetections = 300,
    .builtinLabels = LabelSet::Coco,
};

} // namespace onnxinfer::vision
