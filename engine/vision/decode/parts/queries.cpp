#include "engine/vision/decode/parts/queries.h"

#include "engine/vision/decode/parts/detector_clues.h"
#include "engine/vision/decode/parts/ultralytics.h"

namespace onnxinfer::vision {
namespace {

/// Convolutional detectors have thousands of rows.
constexpr int kMostQueries = 1000;

/// By the number of classes, where that is stated or COCO's.
std::optional<bool> countsNoObject(const ModelDescription &model, int columns)
{
    if (const auto stated = statedClassCount(model); stated == columns || stated == columns - 1)
        return stated != columns;
    if (columns == 80 || columns == 91 || columns == 92)
        return columns == 92;
    return std::nullopt;
}

/// Most queries find nothing. With a softmax they then vote for the last column, and with sigmoids
/// for none.
bool hasNoObjectColumn(const ModelDescription &model, const Matrix &logits)
{
    const OutputBehaviour *behaviour = behaviourOf(model, logits.table.output);
    if (!behaviour || behaviour->isConstant || behaviour->along(0).empty())
        return true;
    const std::span columns = behaviour->along(0);
    return columns.back().mean > 0 &&
           &*std::ranges::max_element(columns, {}, &Spread::mean) == &columns.back();
}

QueryExtras extrasOfQueries(const ModelDescription &model, int queries, int classes)
{
    QueryExtras extras;
    for (int i = 2; i < std::ssize(model.outputs); ++i) {
        const Shape &shape = model.outputs[i].type.shape;
        if (!isConcrete(shape) || !fits(shape, {1, queries, kFreeAxis, kFreeAxis}))
            continue;
        if (isCalled(model, i, {"mask"})) {
            extras.masks = denseMapOf(model, i, false);
        } else if (isCalled(model, i, {"keypoint"}) && shape[3] >= 3 && shape[2] > 0) {
            // Each class has room for the same number.
            const auto stated = keypointShapeOf(model, 0);
            const int64_t points = stated                    ? stated->points
                                   : shape[2] % 17 == 0      ? 17
                                   : shape[2] % classes == 0 ? shape[2] / classes
                                                             : shape[2];
            extras.keypoints = {{i, shape[2] * shape[3]}, queries, int(shape[2] * shape[3])};
            extras.points = int(std::min(points, shape[2]));
            extras.pointValues = int(shape[3]);
        }
    }
    return extras;
}

Evidence queryEvidence(const ModelDescription &model, const Matrix &boxes, const Matrix &logits,
                       DetrKind kind)
{
    const auto only = [&](DetrKind found, Evidence evidence) {
        return found == kind ? evidence : Evidence::OnlyIfNamed;
    };
    const auto softmax = countsNoObject(model, logits.columns);
    if (isCalled(model, boxes.table.output, {"dets"}) &&
        isCalled(model, logits.table.output, {"labels"}))
        return only(DetrKind::RfDetr, Evidence::Names);
    if (hasDeformableAttention(model)) {
        // RT-DETR's backbone is convolutional, and unlike Deformable DETR it has no group norms.
        const bool isRtDetr = usesAny(model, {"MaxPool"}) &&
                              !usesAny(model, {"InstanceNormalization", "GroupNormalization"});
        return only(isRtDetr ? DetrKind::RtDetr : DetrKind::RfDetr, Evidence::Graph);
    }

    const bool isNamed = isCalled(model, boxes.table.output, {"pred_boxes"}) &&
                         isCalled(model, logits.table.output, {"logits"});
    if (!isNamed && boxes.rows > kMostQueries)
        return Evidence::OnlyIfNamed;
    const DetrKind ofSigmoids = logits.columns == 80 ? DetrKind::RtDetr : DetrKind::RfDetr;
    const bool competes = softmax ? *softmax : hasNoObjectColumn(model, logits);
    const DetrKind likeliest = competes ? DetrKind::Detr : ofSigmoids;
    if (isNamed)
        return only(likeliest, Evidence::Names);
    if (hasAttention(model))
        return only(likeliest, Evidence::Graph);
    return softmax ? only(likeliest, Evidence::Shapes) : Evidence::Shapes;
}

} // namespace

QueryHead::QueryHead(const ModelDescription &model, const Table &boxes, const ScoreTable &scores,
                     Evidence evidence, std::string inputSettings, const QueryExtras &extras)
    : boxes_(boxes), format_(model, BoxEncoding::Cxcywh, BoxUnits::Normalized), scores_(scores),
      evidence_(evidence), input_(std::move(inputSettings)), extras_(extras),
      inputSize_{float(model.inputWidth), float(model.inputHeight)}
{
}

void QueryHead::specialise(Family &family) const
{
    family.hasBackground |= scores_.background == Background::First;
}

void QueryHead::propose(Outputs outputs, const Filter &filter, std::vector<Candidate> &candidates)
{
    scores_.propose(outputs, filter, candidates);
    format_.fill(outputs, boxes_, candidates);
    visible_ = filter.visible;
}

Findings QueryHead::describe(Outputs outputs, const Candidate &candidate)
{
    Findings findings;
    if (extras_.masks)
        findings.mask = extras_.masks->maskOf(outputs, visible_, 0, candidate.row);
    if (const auto &keypoints = extras_.keypoints) {
        const int length = extras_.points * extras_.pointValues;
        const int first = keypoints->columns > length ? candidate.classId * length : 0;
        const TableRow row = keypoints->table.row(outputs, candidate.row);
        for (int i = first; i < first + length && first + length <= keypoints->columns;
             i += extras_.pointValues) {
            findings.keypoints.push_back(
                {{row[i] * inputSize_.x, row[i + 1] * inputSize_.y}, sigmoid(row[i + 2])});
        }
    }
    return findings;
}

std::unique_ptr<Head> matchQueries(const ModelDescription &model, DetrKind kind,
                                   std::string inputSettings)
{
    // Hugging Face's exports may add hidden states after these two.
    if (model.outputs.size() < 2 || (model.outputs.size() > 2 && !hasAttention(model) &&
                                     !isCalled(model, 2, {"mask", "keypoint"})))
        return nullptr;
    auto boxes = Matrix::of(model, 0);
    auto logits = Matrix::of(model, 1);
    if (!boxes || !logits || boxes->rows != logits->rows)
        return nullptr;
    const auto boxiness = [&](const Matrix &rows) {
        return std::tuple(rows.columns == 4, isCalled(model, rows.table.output, {"box", "dets"}),
                          endsWithAny(model, rows.table.output, {"Sigmoid", "Exp"}),
                          rows.table.output == (kind == DetrKind::RfDetr ? 0 : 1));
    };
    if (boxiness(*logits) > boxiness(*boxes))
        std::swap(*boxes, *logits);
    const bool softmax = kind == DetrKind::Detr;
    if (boxes->columns != 4 || (softmax && logits->columns < 2))
        return nullptr;

    const bool activated = endsInProbabilities(model, logits->table.output);
    const Activation ofLogits = softmax ? Activation::Softmax : Activation::Sigmoid;
    const ScoreTable scores{.table = logits->table,
                            .rows = logits->rows,
                            .columns = logits->columns,
                            .activation = neededActivation(model, logits->table.output)
                                              .value_or(activated ? Activation::None : ofLogits),
                            .background =
                                statedBackground(model, logits->columns)
                                    .value_or(softmax ? Background::Last : Background::None),
                            .everyClass = !softmax};
    return std::make_unique<QueryHead>(
        model, boxes->table, scores, queryEvidence(model, *boxes, *logits, kind),
        std::move(inputSettings), extrasOfQueries(model, boxes->rows, logits->columns));
}

} // namespace onnxinfer::vision
