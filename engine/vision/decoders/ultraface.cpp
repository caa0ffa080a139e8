// UltraFace: an SSD with square anchors, whose boxes are either corners or offsets from them.
#include "engine/base/error.h"
#include "engine/vision/decoders/family.h"
#include "engine/vision/decoders/grid.h"

namespace onnxinfer::vision {
namespace {

constexpr int kFace = 1;
constexpr float kCentreVariance = 0.1f;
constexpr float kSizeVariance = 0.2f;

struct AnchorLevel {
    int stride;
    int anchors;
    float sides[3]; ///< In input pixels.
};

constexpr AnchorLevel kLevels[] = {
    {8, 3, {10, 16, 24}}, {16, 2, {32, 48}}, {32, 2, {64, 96}}, {64, 3, {128, 192, 256}}};

int64_t anchorCount(const ModelDescription &model)
{
    int64_t count = 0;
    for (const AnchorLevel &level : kLevels)
        count += Grid(model, level.stride).count() * level.anchors;
    return count;
}

/// Both exports have the same shapes. Corners are in order in every row, whatever the picture,
/// while thousands of raw offsets, which scatter around zero, never all are.
bool holdsCorners(std::span<const float> boxes)
{
    bool anyArea = false;
    for (size_t i = 0; i < boxes.size(); i += 4) {
        const float width = boxes[i + 2] - boxes[i];
        const float height = boxes[i + 3] - boxes[i + 1];
        if ((width < 0 || height < 0) && std::isfinite(width + height))
            return false;
        anyArea |= width > 0 && height > 0;
    }
    return anyArea;
}

class UltraFaceHead : public Head {
public:
    UltraFaceHead(const ModelDescription &model, size_t scoresOutput)
        : width_(float(model.inputWidth)), height_(float(model.inputHeight)),
          scoresOutput_(scoresOutput)
    {
        for (const AnchorLevel &level : kLevels)
            grids_.emplace_back(model, level.stride);
    }

    std::string inputSettings() const override
    {
        return "color-order=rgb scale=1 mean=127 std=128 fit=stretch";
    }
    int classCount() const override { return 2; }

    void propose(Outputs outputs, const Filter &filter, std::vector<Candidate> &candidates) override
    {
        const std::span<const float> scores = outputs[scoresOutput_];
        for (int row = 0; row < std::ssize(scores) / 2; ++row) {
            if (const float score = scores[2 * row + kFace]; filter.accepts(kFace, score))
                candidates.push_back({row, kFace, score});
        }
        if (candidates.empty())
            return;

        const std::span<const float> boxes = outputs[1 - scoresOutput_];
        const bool corners = holdsCorners(boxes);
        for (Candidate &candidate : candidates) {
            const float *values = &boxes[4 * candidate.row];
            candidate.box = corners ? fromCorners(values) : fromOffsets(values, candidate.row);
        }
    }

private:
    Box fromCorners(const float *corners) const
    {
        return {corners[0] * width_, corners[1] * height_, (corners[2] - corners[0]) * width_,
                (corners[3] - corners[1]) * height_};
    }

    Box fromOffsets(const float *offsets, int row) const
    {
        size_t index = 0;
        for (; row >= grids_[index].count() * kLevels[index].anchors; ++index)
            row -= int(grids_[index].count() * kLevels[index].anchors);
        const AnchorLevel &level = kLevels[index];
        const Grid &grid = grids_[index];

        // Anchors are spread evenly over the input, even where the stride does not divide it.
        const Cell cell = grid.cell(row / level.anchors);
        const float x = (float(cell.column) + 0.5f) * width_ / float(grid.columns);
        const float y = (float(cell.row) + 0.5f) * height_ / float(grid.rows);
        const float w = std::min(level.sides[row % level.anchors], width_);
        const float h = std::min(level.sides[row % level.anchors], height_);
        return boxAround(
            {x + kCentreVariance * offsets[0] * w, y + kCentreVariance * offsets[1] * h},
            w * std::exp(kSizeVariance * offsets[2]), h * std::exp(kSizeVariance * offsets[3]));
    }

    float width_;
    float height_;
    size_t scoresOutput_;
    std::vector<Grid> grids_;
};

std::unique_ptr<Head> matchUltraFace(const ModelDescription &model)
{
    if (model.outputs.size() != 2)
        return nullptr;
    const int64_t anchors = anchorCount(model);
    for (const size_t scores : {0, 1}) {
        if (model.outputs[scores].type.shape == Shape{1, anchors, 2} &&
            model.outputs[1 - scores].type.shape == Shape{1, anchors, 4})
            return std::make_unique<UltraFaceHead>(model, scores);
    }
    return nullptr;
}

std::string describeUltraFace(const ModelDescription &model)
{
    return fmt::format("scores [1,{0},2] and boxes [1,{0},4]", anchorCount(model));
}

} // namespace

extern constexpr Family kUltraFace = {
    .name = "ultraface",
    .description = "UltraFace faces",
    .match = matchUltraFace,
    .expectation = describeUltraFace,
    .threshold = 0.7f,
    .iouThreshold = 0.3f,
    .label = "face",
    .hasBackground = true,
};

} // namespace onnxinfer::vision
