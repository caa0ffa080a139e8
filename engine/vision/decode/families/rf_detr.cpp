// RF-DETR, and Deformable and Conditional DETR: a sigmoid for each class of each query.
#include "engine/vision/decode/parts/queries.h"

namespace onnxinfer::vision {
namespace {

std::unique_ptr<Head> matchRfDetr(const ModelDescription &model)
{
    return matchQueries(model, DetrKind::RfDetr,
                        withColours(model, "fit=stretch", kImageNetColours));
}

std::string describeRfDetr(const ModelDescription & /*model*/)
{
    return "boxes [1,queries,4] and logits [1,queries,classes], and perhaps masks [1,queries,H,W] "
           "or keypoints [1,queries,points,values]";
}

} // namespace

extern constexpr Family kRfDetr = {
    .name = "rf-detr",
    .description = "RF-DETR objects",
    .match = matchRfDetr,
    .expectation = describeRfDetr,
    .keys = "activation, background, keypoint-shape",
    .freeSize = kDetrSize,
    .threshold = 0.5f,
    .maxDetections = 300,
    .builtinLabels = LabelSet::Coco,
};

} // namespace onnxinfer::vision
