// DETR and YOLOS: a softmax over the classes, of which the last is "no object".
#include "engine/vision/decode/parts/queries.h"

namespace onnxinfer::vision {
namespace {

std::unique_ptr<Head> matchDetr(const ModelDescription &model)
{
    return matchQueries(model, DetrKind::Detr, withColours(model, "fit=stretch", kImageNetColours));
}

std::string describeDetr(const ModelDescription & /*model*/)
{
    return "logits [1,queries,classes+1] and boxes [1,queries,4]";
}

} // namespace

extern constexpr Family kDetr = {
    .name = "detr",
    .description = "DETR objects",
    .match = matchDetr,
    .expectation = describeDetr,
    .keys = "activation, background, box-encoding",
    .freeSize = kDetrSize,
    .threshold = 0.7f,
    .builtinLabels = LabelSet::Coco,
};

} // namespace onnxinfer::vision
