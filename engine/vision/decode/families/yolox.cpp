// YOLOX: one row for each cell, holding a box, objectness and the classes' scores. YOLOv6 has the
// same rows, in pixels.
#include "engine/base/error.h"
#include "engine/vision/decode/parts/box_format.h"
#include "engine/vision/decode/parts/detector_clues.h"
#include "engine/vision/decode/parts/grid.h"
#include "engine/vision/decode/parts/score_table.h"

namespace onnxinfer::vision {
namespace {

constexpr int kFirstClass = 5;

/// An export with --decode_in_inference has the same shape as a raw one.
std::optional<bool> isDecodedYolox(const ModelDescription &model, int output)
{
    const Settings &settings = model.profile->settings;
    if (settings.among<int>("offset-encoding", {"exp"}))
        return false;
    if (settings.has("box-encoding") || settings.has("box-units"))
        return true;
    if (!endsWithAny(model, output, {"Sigmoid"}))
        return std::nullopt;
    if (endsWithAny(model, output, {"Exp"}))
        return true;
    return endsUndecoded(model, output) ? std::optional(false) : std::nullopt;
}

Evidence yoloxEvidence(const ModelDescription &model, const Matrix &rows)
{
    const int output = rows.table.output;
    const int classes = rows.columns - kFirstClass;
    if (isCalled(model, output, {"yolox-out"}))
        return Evidence::Metadata;
    if (endsWithAny(model, output, {"ArgMax", "TopK"}))
        return Evidence::OnlyIfNamed;
    const std::set<int64_t> &widths = headWidthsOf(model, output);
    // YOLOv6 has no layer for the objectness, which is always 1.
    const bool isShown = hasFocusStem(model) || widths == std::set<int64_t>{1, 4, classes} ||
                         widths == std::set<int64_t>{4, classes};
    if (statedClassCount(model) == classes)
        return isShown ? Evidence::Names : classCountEvidence(model);
    if (isShown)
        return Evidence::Graph;
    return isDeep(model) && !widths.empty() && !widths.contains(4) ? Evidence::OnlyIfNamed
                                                                   : Evidence::Shapes;
}

class YoloxHead : public Head {
public:
    YoloxHead(const ModelDescription &model, const Matrix &rows, Pyramid pyramid)
        : boxes_(rows.table), format_(model, BoxEncoding::Cxcywh, BoxUnits::Pixels),
          scores_{rows.table.from(kFirstClass), rows.rows, rows.columns - kFirstClass,
                  neededActivation(model, rows.table.output).value_or(Activation::None)},
          pyramid_(std::move(pyramid)), decoded_(isDecodedYolox(model, boxes_.output)),
          evidence_(yoloxEvidence(model, rows)), problem_(coarseScores(model, boxes_.output))
    {
        // YOLOv6 predicts distances to the sides, where YOLOX predicts a size's logarithm.
        const bool isYolov6 = endsWithAny(model, boxes_.output, {"Sigmoid"}) &&
                              endsWithAny(model, boxes_.output, {"Sub"}) &&
                              !endsWithAny(model, boxes_.output, {"Exp"});
        input_ = isYolov6 ? yoloInputSettings(model) : std::string(kYoloxInput);
    }

    Evidence evidence() const override { return evidence_; }
    std::string inputSettings() const override { return input_; }
    void specialise(Family & /*family*/) const override
    {
        require(problem_.empty(), "{}", problem_);
    }
    int classCount() const override { return scores_.columns; }

    void propose(Outputs outputs, const Filter &filter, std::vector<Candidate> &candidates) override
    {
        scores_.proposeWithObjectness(outputs, filter, candidates);
        if (candidates.empty())
            return;
        if (!decoded_)
            decoded_ = holdsPixels(outputs);
        if (*decoded_) {
            format_.fill(outputs, boxes_, candidates);
            return;
        }
        for (Candidate &candidate : candidates) {
            const float *offsets = boxes_.row(outputs, candidate.row).values;
            candidate.box = pyramid_.cell(candidate.row).box(offsets);
        }
    }

private:
    /// Offsets and logarithms add up to a few units in any row, while boxes that tile the input add
    /// up to hundreds in nearly all.
    bool holdsPixels(Outputs outputs) const
    {
        constexpr float mostInCells = 24;
        int balance = 0;
        for (int i = 0; i < scores_.rows; ++i) {
            const TableRow row = boxes_.row(outputs, i);
            const float sum = row[0] + row[1] + row[2] + row[3];
            if (sum != 0 && std::isfinite(sum))
                balance += sum > mostInCells ? 1 : -1;
        }
        return balance > 0;
    }

    Table boxes_;
    BoxFormat format_;
    ScoreTable scores_;
    Pyramid pyramid_;
    /// Nothing until the values have told, if only they can.
    std::optional<bool> decoded_;
    Evidence evidence_;
    std::string problem_;
    std::string input_;
};

/// As a transposed YOLOv8 does, in which the classes follow the box.
bool lacksObjectness(const ModelDescription &model, const Matrix &rows)
{
    const int rest = rows.columns - 4;
    const int output = rows.table.output;
    const std::set<int64_t> &widths = headWidthsOf(model, output);
    return (metadataOf(model, "task") == "detect" && statedClassCount(model) == rest) ||
           (endsWithAny(model, output, {"Sub"}) && widths.contains(rest) &&
            !widths.contains(rest - 1));
}

std::unique_ptr<Head> matchYolox(const ModelDescription &model)
{
    const auto output = soleOutput(model);
    const auto rows = output ? Matrix::of(model, *output) : std::nullopt;
    if (!rows || rows->columns <= kFirstClass)
        return nullptr;
    if (lacksObjectness(model, *rows))
        return nullptr;
    auto pyramid = findPyramid(model, rows->rows);
    return pyramid ? std::make_unique<YoloxHead>(model, *rows, std::move(*pyramid)) : nullptr;
}

std::string describeYolox(const ModelDescription &model)
{
    return fmt::format("one output [1,{},5+classes]", pyramidCells(model, 32));
}

} // namespace

extern constexpr Family kYolox = {
    .name = "yolox",
    .description = "YOLOX objects",
    .match = matchYolox,
    .expectation = describeYolox,
    .keys = "strides, offset-encoding, box-encoding, activation",
    .freeSize = kYoloSize,
    .threshold = 0.4f,
    .iouThreshold = 0.45f,
    .builtinLabels = LabelSet::Coco,
    .readsJoined = true,
};

} // namespace onnxinfer::vision
