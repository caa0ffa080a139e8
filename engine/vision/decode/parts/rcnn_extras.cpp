#include "engine/vision/decode/parts/rcnn_extras.h"

namespace onnxinfer::vision {

RcnnExtras::RcnnExtras(const ModelDescription &model, const ListOutputs &list)
    : boxes_(list.boxes), boxColumns_(list.columns), inputWidth_(model.inputWidth),
      inputHeight_(model.inputHeight)
{
    if (model.outputs[boxes_].type.rank() != 2)
        return;
    for (int i = 0; i < std::ssize(model.outputs); ++i) {
        const auto &[element, shape] = model.outputs[i].type;
        if (i == boxes_ || !isFloat(element) || shape.empty() || shape[0] != list.rows)
            continue;
        if (shape.size() == 4 && (shape[1] == 1 || shape[1] == kFreeAxis))
            masks_ = i;
        else if (shape.size() == 3 && (shape[2] == 3 || shape[2] == kFreeAxis))
            points_ = i;
        else if (shape.size() == 2 && points_ == i - 1)
            pointLogits_ = i;
    }
}

Findings RcnnExtras::describe(Outputs outputs, const Candidate &candidate) const
{
    Findings findings{.mask = maskOf(rowOf(outputs, masks_, candidate.row), candidate.box)};
    const std::span<const float> points = rowOf(outputs, points_, candidate.row);
    const std::span<const float> logits = rowOf(outputs, pointLogits_, candidate.row);
    for (size_t i = 0; i < points.size() / 3; ++i) {
        findings.keypoints.push_back({{points[3 * i], points[3 * i + 1]},
                                      i < logits.size() ? sigmoid(logits[i]) : points[3 * i + 2]});
    }
    return findings;
}

std::span<const float> RcnnExtras::rowOf(Outputs outputs, std::optional<int> output, int row) const
{
    const size_t rows = outputs[boxes_].size() / size_t(boxColumns_);
    if (!output || outputs[*output].size() % rows != 0)
        return {};
    const size_t length = outputs[*output].size() / rows;
    return outputs[*output].subspan(row * length, length);
}

std::optional<Mask> RcnnExtras::maskOf(std::span<const float> cells, const Box &box) const
{
    // torchvision pastes each mask into the picture; others leave a square that spans the box.
    const bool isPasted = std::ssize(cells) == int64_t{inputWidth_} * inputHeight_;
    const int side = int(std::lround(std::sqrt(cells.size())));
    if (cells.empty() || (!isPasted && int64_t{side} * side != std::ssize(cells)))
        return std::nullopt;
    return Mask{.width = isPasted ? inputWidth_ : side,
                .height = isPasted ? inputHeight_ : side,
                .values = std::make_shared<const std::vector<float>>(cells.begin(), cells.end()),
                .threshold = 0.5f,
                .toFrame =
                    isPasted ? Affine{}
                             : Affine{box.w / float(side), 0, box.x, 0, box.h / float(side), box.y},
                .limit = box};
}

} // namespace onnxinfer::vision
