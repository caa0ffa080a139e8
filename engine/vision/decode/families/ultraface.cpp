// UltraFace: an SSD with square anchors, whose boxes are either corners or offsets from them.
#include "engine/base/error.h"
#include "engine/vision/decode/parts/ssd_head.h"

namespace onnxinfer::vision {
namespace {

std::unique_ptr<Head> matchUltraFace(const ModelDescription &model)
{
    const auto outputs = findSsdOutputs(model);
    if (!outputs || !isUltraFace(model, *outputs))
        return nullptr;
    // So exact a number of anchors shows the whole pyramid.
    return std::make_unique<SsdHead>(
        model, *outputs,
        SsdVariant{kUltraFaceAnchors, Evidence::Graph,
                   "color-order=rgb scale=1 mean=127 std=128 fit=stretch"});
}

std::string describeUltraFace(const ModelDescription &model)
{
    return fmt::format("scores [1,{0},classes] and boxes [1,{0},4]",
                       anchorCount(anchorLevels(model, {kUltraFaceAnchors, ""})));
}

} // namespace

extern constexpr Family kUltraFace = {
    .name = "ultraface",
    .description = "UltraFace faces",
    .match = matchUltraFace,
    .expectation = describeUltraFace,
    .freeSize = "long-side=640",
    .threshold = 0.7f,
    .iouThreshold = 0.3f,
    .label = "face",
    .readsJoined = true,
};

} // namespace onnxinfer::vision
