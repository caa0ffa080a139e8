// RT-DETR, D-FINE and DEIM, as their authors, Hugging Face and Ultralytics export them.
#include "engine/vision/decode/parts/detector_clues.h"
#include "engine/vision/decode/parts/grid.h"
#include "engine/vision/decode/parts/list_outputs.h"
#include "engine/vision/decode/parts/queries.h"
#include "engine/vision/decode/parts/ultralytics.h"

namespace onnxinfer::vision {
namespace {

std::string rtDetrInput(const ModelDescription &model)
{
    return withUnitColours(model, "fit=stretch");
}

/// The authors' labels, boxes and scores. A second input scales the boxes.
std::unique_ptr<Head> matchRtDetrList(const ModelDescription &model)
{
    const auto list = findListOutputs(model);
    if (!list || list->columns != 4 || list->count || model.outputs[list->boxes].type.rank() != 3)
        return nullptr;
    Evidence evidence = list->rows == kFreeAxis ? Evidence::OnlyIfNamed : Evidence::Shapes;
    if (usesAny(model, {"NonMaxSuppression"}))
        evidence = Evidence::OnlyIfNamed;
    else if (hasDeformableAttention(model) || model.profile->facts.inputs.size() == 2)
        evidence = Evidence::Graph;
    return std::make_unique<ListHead>(model, DetectionList(model, list->layouts, std::nullopt),
                                      evidence, rtDetrInput(model));
}

/// Ultralytics' one output. A box is followed by a score for each class, or in newer exports by one
/// score and a class. With two classes, only the values tell which.
class UltralyticsRtDetrHead : public QueryHead {
public:
    UltralyticsRtDetrHead(const ModelDescription &model, const Matrix &rows, Evidence evidence)
        : QueryHead(model, rows.table,
                    {rows.table.from(4), rows.rows, rows.columns - 4,
                     neededActivation(model, rows.table.output).value_or(Activation::None)},
                    evidence, rtDetrInput(model)),
          rows_(rows), mayHoldScores_(statedClassCount(model).value_or(2) == 2),
          classCount_(rows.columns == 6 ? likelyClassCount(model) : rows.columns - 4)
    {
        if (rows.columns == 6) {
            const ListLayout layout = layoutOfColumns(rows.table, "cx,cy,w,h,score,class");
            list_.emplace(model, std::span(&layout, 1), BoxUnits::Normalized);
        }
    }

    int classCount() const override { return classCount_; }

    void specialise(Family &family) const override
    {
        family.threshold = kUltralyticsThreshold;
        family.holdsClassIds = list_.has_value();
    }

    void propose(Outputs outputs, const Filter &filter, std::vector<Candidate> &candidates) override
    {
        if (list_ && mayHoldScores_ && !endsInClassIds(outputs))
            list_.reset();
        if (list_)
            list_->propose(outputs, filter, candidates);
        else
            QueryHead::propose(outputs, filter, candidates);
    }

private:
    bool endsInClassIds(Outputs outputs) const
    {
        for (int row = 0; row < rows_.rows; ++row) {
            if (const float last = rows_.table.row(outputs, row)[5]; last > 0 && last < 1)
                return false;
        }
        return true;
    }

    Matrix rows_;
    bool mayHoldScores_;
    int classCount_;
    std::optional<DetectionList> list_;
};

Evidence ultralyticsRtDetrEvidence(const ModelDescription &model, const Matrix &rows)
{
    const std::string_view description = metadataOf(model, "description");
    const bool isUltralytics = metadataOf(model, "task") == "detect";
    if (metadataOf(model, "head") == "RTDETRDecoder" ||
        (isUltralytics && hasDeformableAttention(model)) ||
        std::ranges::any_of(Words{"rtdetr", "RTDETR", "RT-DETR"}, [&](std::string_view word) {
            return description.find(word) != std::string_view::npos;
        }))
        return Evidence::Metadata;
    if (hasDeformableAttention(model))
        return Evidence::Graph;
    constexpr int usualQueries = 300;
    if (rows.rows != usualQueries || findPyramid(model, rows.columns))
        return Evidence::OnlyIfNamed;
    if (rows.columns != 6 && isUltralytics && statedClassCount(model) == rows.columns - 4)
        return Evidence::Names;
    return Evidence::Shapes;
}

std::unique_ptr<Head> matchUltralyticsRtDetr(const ModelDescription &model, const Matrix &rows)
{
    const Evidence evidence = ultralyticsRtDetrEvidence(model, rows);
    if (rows.columns <= 4 ||
        (evidence == Evidence::OnlyIfNamed && findPyramid(model, rows.columns)))
        return nullptr;
    return std::make_unique<UltralyticsRtDetrHead>(model, rows, evidence);
}

std::unique_ptr<Head> matchRtDetr(const ModelDescription &model)
{
    if (const auto output = soleOutput(model)) {
        const auto rows = Matrix::of(model, *output);
        return rows ? matchUltralyticsRtDetr(model, *rows) : nullptr;
    }
    auto head = matchRtDetrList(model);
    return head ? std::move(head) : matchQueries(model, DetrKind::RtDetr, rtDetrInput(model));
}

std::string describeRtDetr(const ModelDescription & /*model*/)
{
    return "labels [1,N], boxes [1,N,4] and scores [1,N]; logits [1,N,classes] and boxes [1,N,4]; "
           "or one output [1,N,4+classes] or [1,N,6]";
}

} // namespace

extern constexpr Family kRtDetr = {
    .name = "rt-detr",
    .description = "RT-DETR, D-FINE and DEIM objects",
    .match = matchRtDetr,
    .expectation = describeRtDetr,
    .keys = "box-encoding, box-units, activation",
    .freeSize = "width=640 height=640",
    .threshold = 0.5f,
    .maxDetections = 300,
    .builtinLabels = LabelSet::Coco,
};

} // namespace onnxinfer::vision
