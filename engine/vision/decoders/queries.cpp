#include "engine/vision/decoders/queries.h"

#include "engine/vision/decoders/detector_clues.h"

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

    const DetrKind ofSigmoids = logits.columns == 80 ? DetrKind::RtDetr : DetrKind::RfDetr;
    const DetrKind likeliest = softmax.value_or(true) ? DetrKind::Detr : ofSigmoids;
    if (isCalled(model, boxes.table.output, {"pred_boxes"}) &&
        isCalled(model, logits.table.output, {"logits"}))
        return only(likeliest, Evidence::Names);
    if (boxes.rows > kMostQueries)
        return Evidence::OnlyIfNamed;
    if (hasAttention(model))
        return only(likeliest, Evidence::Graph);
    return softmax ? only(likeliest, Evidence::Shapes) : Evidence::Shapes;
}

} // namespace

QueryHead::QueryHead(const ModelDescription &model, const Table &boxes, const ScoreTable &scores,
                     Evidence evidence, std::string inputSettings)
    : boxes_(boxes), format_(model, BoxEncoding::Cxcywh, BoxUnits::Normalized), scores_(scores),
      evidence_(evidence), input_(std::move(inputSettings))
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
}

std::unique_ptr<Head> matchQueries(const ModelDescription &model, DetrKind kind,
                                   std::string inputSettings)
{
    // Hugging Face's exports may add hidden states after these two.
    if (model.outputs.size() < 2 || (model.outputs.size() > 2 && !hasAttention(model)))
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
    const ScoreTable scores{
        .table = logits->table,
        .rows = logits->rows,
        .columns = logits->columns,
        .activation = statedActivation(model).value_or(activated ? Activation::None : ofLogits),
        .background = statedBackground(model, logits->columns)
                          .value_or(softmax ? Background::Last : Background::None),
        .everyClass = !softmax};
    return std::make_unique<QueryHead>(model, boxes->table, scores,
                                       queryEvidence(model, *boxes, *logits, kind),
                                       std::move(inputSettings));
}

} // namespace onnxinfer::vision
