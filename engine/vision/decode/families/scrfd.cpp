// SCRFD: for each stride a score, four distances and perhaps five landmarks, for each of a cell's
// anchors.
#include "engine/base/error.h"
#include "engine/vision/decode/parts/distance_head.h"
#include "engine/vision/decode/parts/levels.h"

namespace onnxinfer::vision {
namespace {

constexpr int kFacePoints = 5;

std::unique_ptr<Head> matchScrfd(const ModelDescription &model)
{
    std::vector<Level> levels = levelsOf(model);
    if (levels.empty())
        return nullptr;

    DistanceLayout layout{.points = levels[0].parts.size() == 3 ? kFacePoints : 0,
                          .input = withColours(model, "fit=letterbox-top-left pad-value=0",
                                               "color-order=rgb scale=1 mean=127.5 std=128")};
    const int wanted[] = {1, 4, 2 * kFacePoints};
    for (auto &[grid, parts] : levels) {
        std::ranges::sort(parts, {}, &Matrix::columns);
        if (!std::ranges::equal(parts, std::span(wanted, layout.points > 0 ? 3 : 2), {},
                                &Matrix::columns))
            return nullptr;
        layout.levels.push_back(
            {grid, {parts[0].table, parts[0].rows, 1}, parts[1].table, parts.back().table});
    }
    // Many detectors have such outputs, but no other has two rows a cell, or these names.
    const bool isNamed = isCalled(model, levels[0].parts[0].table.output, {"score_8"});
    const bool isShown = levels.size() >= 3 && (levels[0].anchors() == 2 || isNamed);
    layout.evidence = isShown ? Evidence::Names : Evidence::OnlyIfNamed;
    return std::make_unique<DistanceHead>(model, std::move(layout));
}

std::string describeScrfd(const ModelDescription &model)
{
    return fmt::format("scores [1,n,1], distances [1,n,4] and perhaps landmarks [1,n,10] for each "
                       "stride, with n = {} at stride 8",
                       2 * Grid(model, 8).count());
}

} // namespace

extern constexpr Family kScrfd = {
    .name = "scrfd",
    .description = "SCRFD faces, with five landmarks where it has them",
    .match = matchScrfd,
    .expectation = describeScrfd,
    .keys = "strides, cell-offset",
    .freeSize = "long-side=640",
    .threshold = 0.5f,
    .iouThreshold = 0.4f,
    .label = "face",
};

} // namespace onnxinfer::vision
