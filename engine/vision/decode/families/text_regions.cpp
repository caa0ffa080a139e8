// Differentiable binarisation (DB), as in PaddleOCR: a map of the shrunken cores of text lines.
#include "engine/vision/decode/parts/clues.h"
#include "engine/vision/decode/parts/dense_map.h"
#include "engine/vision/decode/parts/reading_order.h"

#include <opencv2/imgproc.hpp>

#include <numbers>

namespace onnxinfer::vision {
namespace {

constexpr float kQuarterTurn = std::numbers::pi_v<float> / 2;
/// In cells, between the centres of the outermost.
constexpr float kThinnestCore = 3;
/// Noise has tens of thousands of outlines, and each score costs its area.
constexpr size_t kMostLines = 3000;

class TextRegionsHead : public Head {
public:
    TextRegionsHead(const ModelDescription &model, const DenseMap &map, Evidence evidence)
        : map_(map), evidence_(evidence),
          holdsLogits_(neededActivation(model, map.output)
                           .value_or(endsInLogits(model, map.output)
                                         ? Activation::Sigmoid
                                         : Activation::None) != Activation::None),
          coreThreshold_(maskThreshold(model, 0.3f, false)),
          unclipRatio_(model.profile->settings.inForce<float>("unclip-ratio")),
          // PaddleOCR applies ImageNet's numbers to BGR as they are listed for RGB.
          input_(withColours(
              model, "fit=stretch",
              "color-order=bgr scale=1 mean=123.675,116.28,103.53 std=58.395,57.12,57.375"))
    {
    }

    Evidence evidence() const override { return evidence_; }
    std::string inputSettings() const override { return input_; }
    int classCount() const override { return 1; }

    void propose(Outputs outputs, const Filter &filter, std::vector<Candidate> &candidates) override
    {
        const Rect cells = map_.cellsWithin(filter.visible);
        read(outputs[map_.output], cells);
        cv::compare(probabilities_, coreThreshold_, cores_, cv::CMP_GT);
        cv::findContours(cores_, outlines_, cv::RETR_LIST, cv::CHAIN_APPROX_SIMPLE);

        // OpenCV counts from the first cell's centre.
        const Affine toInput =
            map_.toInput(Affine{.x0 = float(cells.x) + 0.5f, .y0 = float(cells.y) + 0.5f});
        size_t scored = 0;
        for (const std::vector<cv::Point> &outline : outlines_) {
            // The outline of a hole runs the other way round.
            if (outline.size() < 3 || cv::contourArea(outline, true) > 0)
                continue;
            const cv::RotatedRect core = cv::minAreaRect(outline);
            if (std::min(core.size.width, core.size.height) < kThinnestCore)
                continue;
            if (const float score = meanWithin(outline); filter.accepts(0, score))
                candidates.push_back(lineAround(core, score, toInput));
            if (++scored == kMostLines)
                break;
        }
        sortInReadingOrder(candidates);
        for (int row = 0; Candidate & line : candidates)
            line.row = row++;
    }

private:
    void read(std::span<const float> values, const Rect &cells)
    {
        probabilities_.create(cells.height, cells.width);
        for (int row = 0; row < cells.height; ++row) {
            const auto from =
                values.subspan(size_t(cells.y + row) * map_.width + cells.x, cells.width);
            std::ranges::transform(from, probabilities_[row], [&](float value) {
                const float probability = holdsLogits_ ? sigmoid(value) : value;
                return probability > 0 ? std::min(probability, 1.0f) : 0;
            });
        }
    }

    /// Not within its rectangle, of which a curved line fills little.
    float meanWithin(const std::vector<cv::Point> &outline)
    {
        const cv::Rect bounds = cv::boundingRect(outline);
        inside_ = cv::Mat1b::zeros(bounds.size());
        cv::fillPoly(inside_, std::vector<std::vector<cv::Point>>{outline}, 255, cv::LINE_8, 0,
                     -bounds.tl());
        return float(cv::mean(probabilities_(bounds), inside_)[0]);
    }

    /// Undoes the shrinking of training, and turns the box so that the text runs along its width.
    Candidate lineAround(const cv::RotatedRect &core, float score, const Affine &toInput) const
    {
        const float margin = unclipRatio_ * core.size.area() / (core.size.width + core.size.height);
        float width = core.size.width + margin;
        float height = core.size.height + margin;
        int turns = 0;
        float angle = std::remquo(core.angle / 90 * kQuarterTurn, kQuarterTurn, &turns);
        if (turns % 2 != 0)
            std::swap(width, height);
        if (height >= 1.5f * width) {
            std::swap(width, height);
            angle += kQuarterTurn;
        }

        Object line{.box = {core.center.x - width / 2, core.center.y - height / 2, width, height}};
        // A tilt of less than a cell from end to end is only the grid's.
        if (std::abs(angle) * width >= 1)
            line.angle = angle;
        transform(line, toInput);
        return {.score = score, .box = line.box, .angle = line.angle};
    }

    DenseMap map_;
    Evidence evidence_;
    bool holdsLogits_;
    float coreThreshold_;
    float unclipRatio_;
    std::string input_;

    // Kept between items for their memory only.
    cv::Mat1f probabilities_;
    cv::Mat1b cores_;
    cv::Mat1b inside_;
    std::vector<std::vector<cv::Point>> outlines_;
};

std::unique_ptr<Head> matchTextRegions(const ModelDescription &model)
{
    const auto output = soleOutput(model);
    const auto map = output ? denseMapOf(model, *output) : std::nullopt;
    if (!map || map->channels != 1)
        return nullptr;
    // DB joins a resized pyramid and enlarges it by transposed convolutions. The networks that
    // make mattes do one or the other.
    const bool isDb = map->stride() == 1 && endsInProbabilities(model, map->output) &&
                      usesAny(model, {"ConvTranspose"}) && usesAny(model, {"Concat"}) &&
                      usesAny(model, {"Resize", "Upsample"}) && !takesChannelsLast(model) &&
                      (!isDeep(model) || countOf(model, "ConvTranspose") == 2);
    return std::make_unique<TextRegionsHead>(model, *map,
                                             isDb ? Evidence::Graph : Evidence::OnlyIfNamed);
}

std::string describeTextRegions(const ModelDescription & /*model*/)
{
    return "one output [1,1,H,W] in the input's proportions";
}

} // namespace

extern constexpr Family kTextRegions = {
    .name = "text-regions",
    .description = "Lines of text, from a DB map",
    .match = matchTextRegions,
    .expectation = describeTextRegions,
    .keys = "output, activation, mask-threshold, unclip-ratio",
    .freeSize = "short-side=640 long-side=960",
    .threshold = 0.6f,
    .label = "text",
    .listsByRow = true,
};

} // namespace onnxinfer::vision
