#include "engine/vision/decode/parts/ssd_head.h"

#include "engine/base/error.h"
#include "engine/vision/decode/parts/detector_clues.h"

namespace onnxinfer::vision {
namespace {

/// Detectors without anchors score each class by itself.
Background backgroundOf(const ModelDescription &model, const Matrix &scores)
{
    if (const auto stated = statedBackground(model, scores.columns))
        return *stated;
    const int output = scores.table.output;
    if (scores.columns > 1 && endsWithAny(model, output, {"Softmax"}))
        return Background::First;
    const bool independent = scores.columns == 1 || scores.columns == 80 ||
                             endsWithAny(model, output, {"Sigmoid"}) ||
                             findPyramid(model, scores.rows);
    return independent ? Background::None : Background::First;
}

std::optional<bool> holdsOffsets(const ModelDescription &model, int boxes, const Settings &keys)
{
    const Settings &stated = model.profile->settings;
    if (stated.has("box-encoding") || stated.has("box-units"))
        return false;
    if (stated.has("anchors") || keys.has("offset-encoding"))
        return true;
    if (endsWithAny(model, boxes, {"Exp", "Sigmoid"}))
        return false;
    if (endsUndecoded(model, boxes))
        return true;
    return keys.has("anchors") ? std::nullopt : std::optional(false);
}

} // namespace

std::optional<SsdOutputs> findSsdOutputs(const ModelDescription &model)
{
    std::vector<Matrix> parts;
    int rows = 0;
    for (int i = 0; i < std::ssize(model.outputs); ++i) {
        const auto part = Matrix::of(model, i);
        if (!part)
            return std::nullopt;
        parts.push_back(*part);
        rows = part->columns == 4 ? part->rows : rows;
    }
    if (parts.size() != 2 && parts.size() != 3)
        return std::nullopt;
    if (rows == 0)
        rows = std::max(parts[0].rows, parts[0].columns);
    for (Matrix &part : parts) {
        part = part.rows == rows ? part : part.transposed();
        if (part.rows != rows)
            return std::nullopt;
    }

    // Each takes the part with the best reasons, which come in order of weight.
    const auto take = [&](auto reasons) {
        const auto best = std::ranges::max_element(parts, {}, reasons);
        const Matrix part = *best;
        parts.erase(best);
        return part;
    };
    const auto isUnlikeScores = [&](const Matrix &part) {
        return !endsInProbabilities(model, part.table.output) &&
               !isCalled(model, part.table.output, {"score", "conf", "class", "cls", "logit"});
    };
    const Matrix boxes = take([&](const Matrix &part) {
        return std::tuple(part.columns == 4, isUnlikeScores(part), part.columns, part.table.output);
    });
    // BlazeFace and the older YuNets keep their landmarks with the box.
    Matrix landmarks{boxes.table.from(4), rows, boxes.columns - 4};
    std::optional<Table> quality;
    if (landmarks.columns != 0 && parts.size() == 2) {
        const Matrix single = take([](const Matrix &part) { return part.columns == 1; });
        if (single.columns != 1)
            return std::nullopt;
        quality = single.table;
    } else if (parts.size() == 2) {
        landmarks = take([&](const Matrix &part) {
            return std::tuple(part.columns % 2 == 0, isUnlikeScores(part), part.columns == 10,
                              part.table.output);
        });
    }
    if (landmarks.columns < 0 || landmarks.columns % 2 != 0)
        return std::nullopt;
    return SsdOutputs{parts[0], boxes.table, landmarks, quality};
}

bool anchorsFit(const ModelDescription &model, const SsdOutputs &outputs, std::string_view anchors)
{
    return anchorCount(anchorLevels(model, {anchors, ""})) == outputs.scores.rows;
}

bool isUltraFace(const ModelDescription &model, const SsdOutputs &outputs)
{
    return outputs.scores.columns >= 2 && outputs.landmarks.columns == 0 &&
           anchorsFit(model, outputs, kUltraFaceAnchors);
}

SsdHead::SsdHead(const ModelDescription &model, const SsdOutputs &outputs, SsdVariant variant)
    : outputs_(outputs), variant_(std::move(variant)),
      scores_{.table = outputs.scores.table,
              .rows = outputs.scores.rows,
              .columns = outputs.scores.columns,
              .background = backgroundOf(model, outputs.scores)},
      format_(model, BoxEncoding::Xyxy, std::nullopt)
{
    scores_.chooseActivation(model, scores_.background == Background::None ? Activation::Sigmoid
                                                                           : Activation::Softmax);
    const Settings keys = model.profile->settings.over({variant_.usualKeys, "the family"});
    encoding_ = keys.among<OffsetEncoding>("offset-encoding", {"exp", "exp-yx", "linear"})
                    .value_or(OffsetEncoding::Exp);
    if (const std::vector<float> variances = keys.numbers("variances"); variances.size() == 2)
        std::tie(centreVariance_, sizeVariance_) = std::pair(variances[0], variances[1]);
    else if (!variances.empty())
        keys.refuse("variances", "but must be two numbers, for the centre and the size: 0.1,0.2");

    raw_ = holdsOffsets(model, outputs.boxes.output, keys);
    if (raw_ == false)
        return;
    const int64_t anchors = anchorCount(anchorLevels(model, keys));
    if (anchors == scores_.rows) {
        anchors_ = placeAnchors(model, keys);
        return;
    }
    problem_ = fmt::format(
        "the model '{}' puts out offsets from {} anchors for a {}x{} picture, but {}; give the "
        "keys strides and anchors in its .modelinfo, or box-encoding if the boxes are decoded",
        model.name, scores_.rows, model.inputWidth, model.inputHeight,
        anchors == 0 ? "does not say where they are"
                     : fmt::format("its strides and anchors make {}", anchors));
}

void SsdHead::specialise(Family &family) const
{
    require(problem_.empty(), "{}", problem_);
    family.hasBackground = scores_.background == Background::First;
    const int named = classCount() - (family.hasBackground ? 1 : 0);
    if (family.hasBackground && named == 20)
        family.builtinLabels = LabelSet::Voc;
    if (variant_.label)
        family.label = variant_.label;
    family.iouThreshold = variant_.iouThreshold.value_or(family.iouThreshold);
}

void SsdHead::propose(Outputs outputs, const Filter &filter, std::vector<Candidate> &candidates)
{
    if (outputs_.quality)
        proposeWithQuality(outputs, *outputs_.quality, filter, candidates);
    else
        scores_.propose(outputs, filter, candidates);
    if (candidates.empty())
        return;
    if (!raw_)
        raw_ = !holdsCorners(outputs);
    if (!*raw_) {
        scale_ = format_.fill(outputs, outputs_.boxes, candidates);
        return;
    }
    scale_.reset();
    for (Candidate &candidate : candidates)
        candidate.box = boxAt(outputs_.boxes.row(outputs, candidate.row), anchors_[candidate.row]);
}

void SsdHead::proposeWithQuality(Outputs outputs, const Table &quality, const Filter &filter,
                                 std::vector<Candidate> &candidates)
{
    const Filter lenient{filter.threshold * filter.threshold, filter.keptClasses};
    scores_.propose(outputs, lenient, candidates);
    for (Candidate &candidate : candidates) {
        const float fit = std::clamp(quality.row(outputs, candidate.row)[0], 0.0f, 1.0f);
        candidate.score = std::sqrt(candidate.score * fit);
    }
    std::erase_if(candidates, [&](const Candidate &candidate) {
        return !filter.accepts(candidate.classId, candidate.score);
    });
}

Findings SsdHead::describe(Outputs outputs, const Candidate &candidate)
{
    Findings findings;
    findings.keypoints.reserve(outputs_.landmarks.columns / 2);
    for (int i = 0; i < outputs_.landmarks.columns; i += 2) {
        const TableRow row = outputs_.landmarks.table.row(outputs, candidate.row);
        findings.keypoints.push_back({scale_ ? Point{row[i] * scale_->x, row[i + 1] * scale_->y}
                                             : pointAt(row, i, anchors_[candidate.row]),
                                      candidate.score});
    }
    return findings;
}

// Corners are in order in every row, whatever the picture, while thousands of raw offsets, which
// scatter around zero, never all are.
bool SsdHead::holdsCorners(Outputs outputs) const
{
    bool anyArea = false;
    for (int i = 0; i < scores_.rows; ++i) {
        const Box box = format_.read(outputs_.boxes.row(outputs, i));
        if ((box.w < 0 || box.h < 0) && std::isfinite(box.w + box.h))
            return false;
        anyArea |= box.w > 0 && box.h > 0;
    }
    return anyArea;
}

Point SsdHead::pointAt(TableRow row, int column, const Anchor &anchor) const
{
    const int x = encoding_ == OffsetEncoding::ExpYx ? 1 : 0;
    return {anchor.centre.x + centreVariance_ * row[column + x] * anchor.size.width,
            anchor.centre.y + centreVariance_ * row[column + 1 - x] * anchor.size.height};
}

Box SsdHead::boxAt(TableRow row, const Anchor &anchor) const
{
    const auto factor = [&](int column) {
        const float offset = sizeVariance_ * row[column];
        return encoding_ == OffsetEncoding::Linear ? offset : std::exp(offset);
    };
    const int x = encoding_ == OffsetEncoding::ExpYx ? 1 : 0;
    return boxAround(pointAt(row, 0, anchor), anchor.size.width * factor(2 + x),
                     anchor.size.height * factor(3 - x));
}

} // namespace onnxinfer::vision
