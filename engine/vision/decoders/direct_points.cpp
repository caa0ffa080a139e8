#include "engine/vision/decoders/direct_points.h"

#include "engine/vision/decoders/clues.h"

namespace onnxinfer::vision {
namespace {

/// One row for each point. `format` has a letter for each of its values: x, y, s for the score,
/// and any other for one to skip.
class RegressedPointsHead : public Head {
public:
    RegressedPointsHead(const ModelDescription &model, int output, const std::string &format,
                        bool isMoveNet)
        : output_(output), rowLength_(format.size()), x_(format.find('x')), y_(format.find('y')),
          score_(format.find('s')), count_(int(model.outputs[output].type.count() / rowLength_)),
          size_{float(model.inputWidth), float(model.inputHeight)}, isMoveNet_(isMoveNet),
          scoresAreLogits_(statedActivation(model) == Activation::Sigmoid)
    {
    }

    Evidence evidence() const override
    {
        return isMoveNet_ ? Evidence::Shapes : Evidence::OnlyIfNamed;
    }
    std::string inputSettings() const override
    {
        return isMoveNet_ ? "color-order=rgb scale=1 fit=letterbox pad-value=0" : "fit=stretch";
    }
    int classCount() const override { return count_; }

    Findings summarise(Outputs outputs, const Filter & /*filter*/,
                       std::span<const std::string> /*names*/) override
    {
        Findings findings{.keypoints = std::vector<Keypoint>(count_)};
        int inPixels = 0;
        for (const float *row = outputs[output_].data(); Keypoint & point : findings.keypoints) {
            const float score = score_ < rowLength_ ? row[score_] : 1;
            point = {{row[x_], row[y_]},
                     scoresAreLogits_ ? sigmoid(score) : std::clamp(score, 0.0f, 1.0f)};
            inPixels += std::max(row[x_], row[y_]) > 2 ? 1 : 0;
            row += rowLength_;
        }
        // Otherwise they are fractions of the input.
        if (2 * inPixels <= count_)
            transform(findings, {.xx = size_.x, .yy = size_.y});
        return findings;
    }

private:
    int output_;
    size_t rowLength_;
    size_t x_;
    size_t y_;
    size_t score_;
    int count_;
    Point size_;
    bool isMoveNet_;
    bool scoresAreLogits_;
};

/// SimCC, as in RTMPose: for each point, one row of scores over x and one over y.
class AxisScoresHead : public Head {
public:
    AxisScoresHead(const ModelDescription &model, int across, int down)
        : outputs_{across, down}, count_(int(model.outputs[across].type.shape[1])),
          binsPerPixel_(float(model.outputs[across].type.shape[2]) / float(model.inputWidth)),
          evidence_(isCalled(model, across, {"simcc"}) ? Evidence::Names : Evidence::Shapes),
          input_(withColours(model, "fit=letterbox pad-value=0", kImageNetColours))
    {
    }

    Evidence evidence() const override { return evidence_; }
    std::string inputSettings() const override { return input_; }
    int classCount() const override { return count_; }

    Findings summarise(Outputs outputs, const Filter & /*filter*/,
                       std::span<const std::string> /*names*/) override
    {
        Findings findings{.keypoints = std::vector<Keypoint>(count_)};
        for (int i = 0; i < count_; ++i) {
            const auto [x, scoreOfX] = peakOf(outputs[outputs_[0]], i);
            const auto [y, scoreOfY] = peakOf(outputs[outputs_[1]], i);
            findings.keypoints[i] = {{x, y}, std::clamp(std::min(scoreOfX, scoreOfY), 0.0f, 1.0f)};
        }
        return findings;
    }

private:
    std::pair<float, float> peakOf(std::span<const float> values, int point) const
    {
        const size_t bins = values.size() / count_;
        const auto row = values.subspan(point * bins, bins);
        const auto peak = std::ranges::max_element(row);
        return {float(peak - row.begin()) / binsPerPixel_, *peak};
    }

    std::array<int, 2> outputs_;
    int count_;
    float binsPerPixel_;
    Evidence evidence_;
    std::string input_;
};

std::unique_ptr<Head> matchAxisScores(const ModelDescription &model)
{
    if (model.outputs.size() != 2)
        return nullptr;
    const int first = isCalled(model, 0, {"_y"}) ? 1 : 0;
    for (const int across : {first, 1 - first}) {
        const Shape &shape = model.outputs[across].type.shape;
        for (const int64_t bins : {2, 1, 3}) {
            if (fits(shape, {1, kFreeAxis, bins * model.inputWidth}) && shape[1] > 0 &&
                model.outputs[1 - across].type.shape ==
                    Shape{1, shape[1], bins * model.inputHeight})
                return std::make_unique<AxisScoresHead>(model, across, 1 - across);
        }
    }
    return nullptr;
}

std::unique_ptr<Head> matchRegressedPoints(const ModelDescription &model)
{
    const auto output = soleOutput(model);
    if (!output)
        return nullptr;
    const TensorType &type = model.outputs[*output].type;
    if (type.rank() < 2 || type.shape[0] != 1 || !isConcrete(type.shape))
        return nullptr;
    const bool isFlat = isVector(type.shape);
    const bool isMoveNet = type.shape == Shape{1, 1, 17, 3};
    const Settings &settings = model.profile->settings;
    const std::string format = settings.text("point-format")
                                   .value_or(isMoveNet                           ? "yxs"
                                             : !isFlat && type.shape.back() == 3 ? "xys"
                                                                                 : "xy");
    if (std::ranges::count(format, 'x') != 1 || std::ranges::count(format, 'y') != 1)
        settings.refuse("point-format", "but must have a letter for each of a point's values, with "
                                        "one x and one y, such as xy or yxs");
    const bool hasWholeRows = isFlat ? type.count() % std::ssize(format) == 0
                                     : type.shape.back() == std::ssize(format) && type.count() > 0;
    return hasWholeRows ? std::make_unique<RegressedPointsHead>(model, *output, format, isMoveNet)
                        : nullptr;
}

} // namespace

std::unique_ptr<Head> matchDirectPoints(const ModelDescription &model)
{
    auto head = matchAxisScores(model);
    return head ? std::move(head) : matchRegressedPoints(model);
}

} // namespace onnxinfer::vision
