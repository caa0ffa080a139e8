// YOLOX: one row for each cell, holding a box, objectness and the classes' scores.
#include "engine/base/error.h"
#include "engine/vision/decoders/family.h"
#include "engine/vision/decoders/grid.h"

namespace onnxinfer::vision {
namespace {

constexpr int kObjectness = 4;
constexpr int kFirstClass = 5;

class YoloxHead : public Head {
public:
    YoloxHead(const ModelDescription &model, int coarsestStride, int rowLength)
        : rowLength_(rowLength)
    {
        for (int stride = 8; stride <= coarsestStride; stride *= 2)
            grids_.emplace_back(model, stride);
    }

    std::string inputSettings() const override
    {
        return "color-order=bgr scale=1 fit=letterbox-top-left pad-value=114";
    }
    int classCount() const override { return rowLength_ - kFirstClass; }

    void propose(Outputs outputs, const Filter &filter, std::vector<Candidate> &candidates) override
    {
        const std::span<const float> values = outputs[0];
        const int rows = int(values.size() / rowLength_);
        for (int row = 0; row < rows; ++row) {
            const float *entry = &values[row * rowLength_];
            // No class can raise the score above the objectness.
            if (!(entry[kObjectness] >= filter.threshold))
                continue;
            const int classId = bestClass(entry + kFirstClass);
            const float score = entry[kObjectness] * entry[kFirstClass + classId];
            if (filter.accepts(classId, score))
                candidates.push_back({row, classId, score});
        }
        if (candidates.empty())
            return;

        const bool inPixels = holdsPixels(values);
        for (Candidate &candidate : candidates) {
            const float *entry = &values[candidate.row * rowLength_];
            candidate.box = inPixels ? boxAround({entry[0], entry[1]}, entry[2], entry[3])
                                     : cellOf(candidate.row).box(entry);
        }
    }

private:
    int bestClass(const float *scores) const
    {
        int best = 0;
        float bestScore = 0;
        for (int i = 0; i < classCount(); ++i) {
            if (scores[i] > bestScore) {
                best = i;
                bestScore = scores[i];
            }
        }
        return best;
    }

    Cell cellOf(int row) const
    {
        auto grid = grids_.begin();
        for (; row >= grid->count(); ++grid)
            row -= int(grid->count());
        return grid->cell(row);
    }

    /// An export with --decode_in_inference has the same shape. Offsets and logarithms add up to
    /// a few units in any row, while boxes that tile the input add up to hundreds in nearly all.
    bool holdsPixels(std::span<const float> values) const
    {
        constexpr float mostInCells = 24;
        int balance = 0;
        for (size_t i = 0; i < values.size(); i += rowLength_) {
            const float sum = values[i] + values[i + 1] + values[i + 2] + values[i + 3];
            if (sum != 0 && std::isfinite(sum))
                balance += sum > mostInCells ? 1 : -1;
        }
        return balance > 0;
    }

    int rowLength_;
    std::vector<Grid> grids_;
};

std::unique_ptr<Head> matchYolox(const ModelDescription &model)
{
    if (model.outputs.size() != 1)
        return nullptr;
    const Shape &shape = model.outputs[0].type.shape;
    for (const int coarsestStride : {32, 64}) {
        if (fits(shape, {1, pyramidCells(model, coarsestStride), kFreeAxis}) &&
            shape[2] > kFirstClass)
            return std::make_unique<YoloxHead>(model, coarsestStride, int(shape[2]));
    }
    return nullptr;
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
    .threshold = 0.4f,
    .iouThreshold = 0.45f,
    .builtinLabels = LabelSet::Coco,
};

} // namespace onnxinfer::vision
