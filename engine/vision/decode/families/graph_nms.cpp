// Any detector that suppresses its boxes inside the graph, and lists those that remain.
#include "engine/vision/decode/parts/detector_clues.h"
#include "engine/vision/decode/parts/rcnn_extras.h"

namespace onnxinfer::vision {
namespace {

/// The list says nothing about the network before it, so this goes by the graph.
std::string inputBeforeNms(const ModelDescription &model, const ListOutputs &list)
{
    const ModelFacts &facts = model.profile->facts;
    const auto picture = declaredPicture(model);
    const bool hasExp = usesAny(model, {"Exp"});
    if (hasFocusStem(model) && hasExp)
        return std::string(kYoloxInput);
    if (picture && !isFloat(picture->element()) && picture->isInterleaved())
        return "color-order=rgb scale=1 fit=stretch";
    if (list.isTensorFlow)
        return withColours(model, "fit=stretch", kSignedRgb);
    // torchvision normalises and resizes in the graph.
    if (facts.stem.contains("Sub") && facts.stem.contains("Div") && list.columns == 4)
        return "color-order=rgb scale=1/255 fit=letterbox pad-value=0";
    if (facts.producer.starts_with("Paddle") || facts.inputs.size() > 1)
        return "color-order=rgb fit=stretch";
    // Of the rest, only the YOLOs find sizes without an exponential.
    if (!hasExp && usesAny(model, {"Sigmoid"}) && usesAny(model, {"MaxPool"}))
        return yoloInputSettings(model);
    return "fit=letterbox pad-value=114";
}

Evidence graphNmsEvidence(const ModelDescription &model, const ListOutputs &list)
{
    if (model.profile->settings.has("columns") || isCalled(model, list.boxes, {"ssd-mobilenet"}))
        return Evidence::Metadata;
    if (isCalled(model, list.boxes, {"x1y1x2y2", "y1x1y2x2"}))
        return Evidence::Names;

    // A fixed number of rows after a batch axis is what end-to-end YOLOs and RT-DETR put out.
    const int rank = model.outputs[list.boxes].type.rank();
    const bool isPadded = rank == 3 && list.rows != kFreeAxis && !list.count;
    if (usesAny(model, {"NonMaxSuppression"})) {
        const bool isYolo = isPadded && list.columns > 5 && !usesAny(model, {"Exp"});
        return isYolo ? Evidence::Shapes : Evidence::Graph;
    }
    if (isPadded)
        return list.columns == 5 ? Evidence::Shapes : Evidence::OnlyIfNamed;
    // A few rows of scores are more likely a classifier's.
    constexpr int64_t manyRows = 20;
    const bool isAlone = model.outputs.size() == 1 && rank == 2;
    return isAlone && list.rows != kFreeAxis && list.rows < manyRows ? Evidence::OnlyIfNamed
                                                                     : Evidence::Shapes;
}

class GraphNmsHead : public ListHead {
public:
    GraphNmsHead(const ModelDescription &model, const ListOutputs &list)
        : ListHead(model, DetectionList(model, list.layouts, std::nullopt, list.count),
                   graphNmsEvidence(model, list), inputBeforeNms(model, list)),
          extras_(model, list), resizesItself_(model.profile->facts.stem.contains("Resize")),
          isSure_(hasFocusStem(model) || resizesItself_ || !isDeep(model)),
          hasRegions_(usesAny(model, {"RoiAlign"}))
    {
    }

    /// RTMDet's graph has the operators of a YOLO's, but other colours.
    bool isSureOfColours() const override { return isSure_; }

    void specialise(Family &family) const override
    {
        ListHead::specialise(family);
        if (resizesItself_ || hasRegions_)
            family.freeSize = resizesItself_ ? "long-side=1344" : "short-side=800 long-side=1344";
    }

    Findings describe(Outputs outputs, const Candidate &candidate) override
    {
        return extras_.describe(outputs, candidate);
    }

private:
    RcnnExtras extras_;
    bool resizesItself_;
    bool isSure_;
    bool hasRegions_;
};

std::unique_ptr<Head> matchGraphNms(const ModelDescription &model)
{
    const auto list = findListOutputs(model);
    return list ? std::make_unique<GraphNmsHead>(model, *list) : nullptr;
}

std::string describeGraphNms(const ModelDescription & /*model*/)
{
    return "rows [N,7] or [N,6], or boxes [N,4] beside scores [N] and classes [N], and perhaps a "
           "count";
}

} // namespace

extern constexpr Family kGraphNms = {
    .name = "nms",
    .description = "Objects from a model with non-maximum suppression in its graph",
    .match = matchGraphNms,
    .expectation = describeGraphNms,
    .keys = "output, columns, box-encoding, box-units",
    .freeSize = kYoloSize,
    .threshold = 0.4f,
    .builtinLabels = LabelSet::Coco,
};

} // namespace onnxinfer::vision
