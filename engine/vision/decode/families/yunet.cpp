// YuNet: faces with five landmarks, in four outputs for each of three strides. Until 2022, it was
// an SSD.
#include "engine/base/error.h"
#include "engine/vision/decode/parts/ssd_head.h"

namespace onnxinfer::vision {
namespace {

constexpr int kLandmarks = 5;
constexpr size_t kOutputs = 12;
constexpr std::string_view kYuNetInput =
    "color-order=bgr scale=1 fit=letterbox-top-left pad-value=0";

/// A grid, and the indices of its outputs.
struct YuNetLevel {
    Grid grid;
    size_t classes;
    size_t objectness;
    size_t boxes;
    size_t landmarks;
};

class YuNetHead : public Head {
public:
    explicit YuNetHead(std::vector<YuNetLevel> levels) : levels_(std::move(levels)) {}

    std::string inputSettings() const override { return std::string(kYuNetInput); }
    int classCount() const override { return 1; }

    void propose(Outputs outputs, const Filter &filter, std::vector<Candidate> &candidates) override
    {
        int firstRow = 0;
        for (const YuNetLevel &level : levels_) {
            const int cells = int(level.grid.count());
            for (int i = 0; i < cells; ++i) {
                const float score = std::sqrt(std::clamp(outputs[level.classes][i], 0.0f, 1.0f) *
                                              std::clamp(outputs[level.objectness][i], 0.0f, 1.0f));
                if (filter.accepts(0, score)) {
                    const Box box = level.grid.cell(i).box(&outputs[level.boxes][4 * i]);
                    candidates.push_back({firstRow + i, 0, score, box});
                }
            }
            firstRow += cells;
        }
    }

    Findings describe(Outputs outputs, const Candidate &candidate) override
    {
        int index = candidate.row;
        auto level = levels_.begin();
        for (; index >= level->grid.count(); ++level)
            index -= int(level->grid.count());

        const Cell cell = level->grid.cell(index);
        const float *offsets = &outputs[level->landmarks][2 * kLandmarks * index];
        std::vector<Keypoint> points(kLandmarks);
        for (int k = 0; k < kLandmarks; ++k)
            points[k] = {cell.point(offsets + 2 * k), candidate.score};
        return {.keypoints = std::move(points)};
    }

private:
    std::vector<YuNetLevel> levels_;
};

std::unique_ptr<Head> matchOlderYuNet(const ModelDescription &model)
{
    constexpr std::string_view anchors =
        "anchors=10,16,24;32,48;64,96;128,192,256 grid-rounding=down offset-encoding=exp";
    const auto outputs = findSsdOutputs(model);
    if (!outputs || outputs->scores.columns != 2 || outputs->landmarks.columns != 2 * kLandmarks ||
        outputs->landmarks.table.output != outputs->boxes.output ||
        !anchorsFit(model, *outputs, anchors))
        return nullptr;
    return std::make_unique<SsdHead>(
        model, *outputs, SsdVariant{anchors, Evidence::Graph, std::string(kYuNetInput)});
}

// Shapes are enough, whatever the names and the order: only cls and obj share one, and the score
// is the same either way round.
std::unique_ptr<Head> matchYuNet(const ModelDescription &model)
{
    if (model.outputs.size() != kOutputs)
        return matchOlderYuNet(model);
    std::vector<YuNetLevel> levels;
    for (const int stride : {8, 16, 32}) {
        const Grid grid(model, stride);
        const auto find = [&](int64_t rowLength, size_t from = 0) {
            const Shape shape{1, grid.count(), rowLength};
            while (from < kOutputs && model.outputs[from].type.shape != shape)
                ++from;
            return from;
        };
        const YuNetLevel level{grid, find(1), find(1, find(1) + 1), find(4), find(2 * kLandmarks)};
        if (std::max({level.objectness, level.boxes, level.landmarks}) >= kOutputs)
            return nullptr;
        levels.push_back(level);
    }
    return std::make_unique<YuNetHead>(std::move(levels));
}

std::string describeYuNet(const ModelDescription &model)
{
    return fmt::format(
        "12 outputs: cls [1,n,1], obj [1,n,1], bbox [1,n,4] and kps [1,n,10] for n = {}, {} and {}",
        Grid(model, 8).count(), Grid(model, 16).count(), Grid(model, 32).count());
}

} // namespace

extern constexpr Family kYuNet = {
    .name = "yunet",
    .description = "YuNet faces with five landmarks",
    .match = matchYuNet,
    .expectation = describeYuNet,
    .freeSize = "long-side=640",
    .threshold = 0.7f,
    .iouThreshold = 0.3f,
    .label = "face",
};

} // namespace onnxinfer::vision
