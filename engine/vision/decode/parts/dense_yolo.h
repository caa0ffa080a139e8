// The head of YOLOv8 and its successors: for each cell a box, the classes' scores and perhaps more.
#pragma once

#include "engine/vision/decode/parts/box_format.h"
#include "engine/vision/decode/parts/detector_clues.h"
#include "engine/vision/decode/parts/score_table.h"
#include "engine/vision/decode/parts/ultralytics.h"

namespace onnxinfer::vision {

/// What follows a row's box.
enum class RowOrder : uint8_t {
    Yolov8,     ///< The scores, and the extras.
    Yolov5,     ///< An objectness, and then those.
    Yolov5Face, ///< An objectness, the extras, and the scores.
};

class DenseYoloHead : public Head {
public:
    DenseYoloHead(const ModelDescription &model, const Matrix &rows, const RowExtras &extras,
                  Evidence evidence, RowOrder order = RowOrder::Yolov8);

    Evidence evidence() const override { return evidence_; }
    std::string inputSettings() const override { return input_; }
    void specialise(Family &family) const override;
    int classCount() const override { return scores_.columns; }

    void propose(Outputs outputs, const Filter &filter,
                 std::vector<Candidate> &candidates) override;

    Findings describe(Outputs outputs, const Candidate &candidate) override
    {
        return extras_.describe(outputs, candidate);
    }

private:
    Table boxes_;
    BoxFormat format_;
    ScoreTable scores_;
    RowExtras extras_;
    Evidence evidence_;
    RowOrder order_;
    bool isPromptedByText_;
    std::string problem_;
    std::string input_;
};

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
            .keys = "class-count, keypoint-shape, strides, box-encoding, box-units, activation",
            .freeSize = kYoloSize,
            .threshold = kUltralyticsThreshold,
            .iouThreshold = 0.7f,
            .maxDetections = 300,
            .builtinLabels = LabelSet::Coco};
}

} // namespace onnxinfer::vision
