// The head of YOLOv8 and its successors: for each cell a box, the classes' scores and perhaps more.
#pragma once

#include "engine/vision/decoders/ultralytics.h"

namespace onnxinfer::vision {

struct DenseYoloVariant {
    YoloTask task;
    /// What follows the scores, without its table. Nothing if the outputs cannot be this task's.
    std::optional<RowExtras> (*extras)(const ModelDescription &model, const YoloOutputs &outputs);
    /// The length of a stock model's rows.
    int usualColumns;
};

std::unique_ptr<Head> matchDenseYolo(const ModelDescription &model,
                                     const DenseYoloVariant &variant);

/// With Ultralytics' defaults.
constexpr Family denseYoloFamily(const char *name, const char *description,
                                 decltype(Family::match) match,
                                 decltype(Family::expectation) expectation)
{
    return {.name = name,
            .description = description,
            .match = match,
            .expectation = expectation,
            .threshold = kUltralyticsThreshold,
            .iouThreshold = 0.7f,
            .maxDetections = 300,
            .builtinLabels = LabelSet::Coco};
}

} // namespace onnxinfer::vision
