#include "engine/vision/decode/parts/dense_yolo.h"

#include "engine/base/error.h"
#include "engine/vision/decode/parts/grid.h"

namespace onnxinfer::vision {
namespace {

/// Whether the graph turns distances into boxes, and has the layers of this task and no other.
bool showsDenseYolo(const ModelDescription &model, int output, const RowExtras &extras, int classes)
{
    return endsWithAny(model, output, {"Sub"}) && !endsWithAny(model, output, {"Exp"}) &&
           endsWithAny(model, output, {"Cos"}) == extras.angle &&
           headWidthsOf(model, output).contains(classes) &&
           (!extras.keypoints || headWidthsOf(model, output).contains(extras.length()));
}

/// Nothing if even a user who names the family cannot mean these rows.
std::optional<Evidence> denseYoloEvidence(const ModelDescription &model,
                                          const DenseYoloVariant &variant, const Matrix &rows,
                                          const RowExtras &extras)
{
    const int output = rows.table.output;
    const int classes = rows.columns - 4 - extras.length();
    const auto task = statedYoloTask(model);
    const auto stated = statedClassCount(model);
    const bool isPyramid = findPyramid(model, rows.rows).has_value();
    const bool isShown = showsDenseYolo(model, output, extras, classes);
    const bool isUsual = rows.columns == variant.usualColumns;

    // Rows that lie whole in memory are the exception here, and the rule in other families, where
    // an objectness could pass for an angle.
    const bool isTransposed = rows.table.columnStep == 1;
    const bool isCounted = stated == classes && (task || !isTransposed || extras.length() == 0);
    const bool isPlausible = isTransposed ? isPyramid && (isCounted || isShown || isUsual)
                                          : isPyramid || isCounted || rows.rows > rows.columns;
    if (classes < 1 || !isPlausible)
        return std::nullopt;

    const bool isFinished =
        selectsRows(model, output) || (isStatedEndToEnd(model) && (isTransposed || !isPyramid));
    if (isFinished || (task && task != variant.task))
        return Evidence::OnlyIfNamed;
    if (task && (isCounted || isPyramid || !stated))
        return Evidence::Metadata;
    if (isCounted)
        return isShown ? Evidence::Names : classCountEvidence(model);
    if (isShown)
        return Evidence::Graph;
    // Any rows can be read as having keypoints or an angle.
    const bool isDistinct = isUsual || !(extras.keypoints || extras.angle);
    return isPyramid && isDistinct ? Evidence::Shapes : Evidence::OnlyIfNamed;
}

} // namespace

DenseYoloHead::DenseYoloHead(const ModelDescription &model, const Matrix &rows,
                             const RowExtras &extras, Evidence evidence, RowOrder order)
    : boxes_(rows.table), format_(model, BoxEncoding::Cxcywh, std::nullopt), extras_(extras),
      evidence_(evidence), order_(order), isPromptedByText_(isYoloe(model)),
      problem_(coarseScores(model, rows.table.output)), input_(yoloInputSettings(model))
{
    const int before = order == RowOrder::Yolov8 ? 4 : 5;
    const int classes = rows.columns - before - extras.length();
    const bool extrasFirst = order == RowOrder::Yolov5Face;
    scores_ = {rows.table.from(before + (extrasFirst ? extras.length() : 0)), rows.rows, classes,
               neededActivation(model, rows.table.output).value_or(Activation::None)};
    extras_.table = rows.table.from(before + (extrasFirst ? 0 : classes));
}

void DenseYoloHead::specialise(Family &family) const
{
    require(problem_.empty(), "{}", problem_);
    extras_.specialise(family, classCount());
    family.suppressesAcrossClasses = isPromptedByText_;
}

void DenseYoloHead::propose(Outputs outputs, const Filter &filter,
                            std::vector<Candidate> &candidates)
{
    if (order_ != RowOrder::Yolov8)
        scores_.proposeWithObjectness(outputs, filter, candidates,
                                      order_ == RowOrder::Yolov5 ? -1 : -1 - extras_.length());
    else
        scores_.propose(outputs, filter, candidates);
    const Point scale = format_.fill(outputs, boxes_, candidates);
    extras_.complete(outputs, candidates, scale, filter.visible);
}

std::unique_ptr<Head> matchDenseYolo(const ModelDescription &model, const DenseYoloVariant &variant)
{
    auto outputs = findYoloOutputs(model);
    if (!outputs || outputs->prototypes.has_value() != (variant.task == YoloTask::Segment))
        return nullptr;
    for (const Matrix &rows : {outputs->rows.transposed(), outputs->rows}) {
        const auto extras = variant.extras(model, {rows, outputs->prototypes});
        if (!extras)
            continue;
        if (const auto evidence = denseYoloEvidence(model, variant, rows, *extras))
            return std::make_unique<DenseYoloHead>(model, rows, *extras, *evidence);
    }
    return nullptr;
}

} // namespace onnxinfer::vision
