// Mattes and saliency: one channel that says how surely each cell is foreground.
#include "engine/vision/decode/parts/clues.h"
#include "engine/vision/decode/parts/dense_map.h"

namespace onnxinfer::vision {
namespace {

/// Its selfie models are MobileNetV3s that enlarge their last map by one transposed convolution.
bool isMediaPipeMatte(const ModelDescription &model)
{
    return model.inputWidth == 256 && (model.inputHeight == 256 || model.inputHeight == 144) &&
           countOf(model, "ConvTranspose") == 1 && countOf(model, "Sigmoid") > 4;
}

class MatteHead : public Head {
public:
    MatteHead(const ModelDescription &model, const DenseMap &map, Evidence evidence)
        : map_(map), evidence_(evidence), asProbability_(maskThreshold(model, 0.5f, false)),
          asLogit_(maskThreshold(model, 0.5f, true)), size_(usualMapSize(model)),
          input_(isMediaPipeMatte(model) ? withColours(model, "fit=stretch", kUnitRgb)
                                         : "fit=stretch")
    {
        if (model.outputs[map.output].type.element == DataType::UInt8)
            threshold_ = asProbability_ * 255;
        else if (const auto activation = neededActivation(model, map.output))
            threshold_ = activation == Activation::None ? asProbability_ : asLogit_;
        else if (endsInProbabilities(model, map.output))
            threshold_ = asProbability_;
        else if (const auto *behaviour =
                     evidence > Evidence::OnlyIfNamed ? behaviourOf(model, map.output) : nullptr)
            threshold_ = areLogits(behaviour->values.least, behaviour->values.most)
                             ? asLogit_
                             : asProbability_;
    }

    Evidence evidence() const override { return evidence_; }
    std::string inputSettings() const override { return input_; }
    bool isSureOfColours() const override { return false; }
    void specialise(Family &family) const override { family.freeSize = size_; }
    int classCount() const override { return 1; }

    Findings summarise(Outputs outputs, const Filter &filter,
                       std::span<const std::string> /*names*/) override
    {
        if (!threshold_ && std::ranges::any_of(outputs[map_.output], [](float value) {
                return std::isfinite(value) && areLogits(value, value);
            }))
            threshold_ = asLogit_;
        return {.mask = map_.maskOf(outputs, filter.visible, threshold_.value_or(asProbability_))};
    }

private:
    /// A matte that was regressed overshoots a little.
    static bool areLogits(float least, float most) { return least < -0.5f || most > 1.5f; }

    DenseMap map_;
    Evidence evidence_;
    float asProbability_;
    float asLogit_;
    const char *size_;
    std::string input_;
    /// Nothing until the values have shown logits, if only they can.
    std::optional<float> threshold_;
};

/// Disparity ends in a sigmoid too, but is seldom at its ends.
bool isDecided(const ModelDescription &model, int output)
{
    const OutputBehaviour *behaviour = isDeep(model) ? behaviourOf(model, output) : nullptr;
    return !behaviour || behaviour->decidedShare > 0.6f;
}

std::unique_ptr<Head> matchMatte(const ModelDescription &model)
{
    const auto stated = soleOutput(model);
    std::vector<DenseMap> maps;
    for (int i = 0; i < std::ssize(model.outputs); ++i) {
        const auto map = denseMapOf(model, i);
        if (!map || map->channels != 1 || i != stated.value_or(i))
            continue;
        if (isCalled(model, i, {"alpha", "matte"}) || model.outputs[i].name == "pha")
            return std::make_unique<MatteHead>(model, *map, Evidence::Names);
        maps.push_back(*map);
    }
    if (maps.empty())
        return nullptr;
    // The likes of U2-Net give the fused map first, then each stage's. Depth has no sigmoid.
    const bool isLikely = (stated || maps.size() == model.outputs.size()) &&
                          maps[0].stride() <= 4 && endsInProbabilities(model, maps[0].output) &&
                          !isCalled(model, maps[0].output, {"depth", "disp"}) &&
                          isDecided(model, maps[0].output);
    return std::make_unique<MatteHead>(model, maps[0],
                                       isLikely ? Evidence::Shapes : Evidence::OnlyIfNamed);
}

std::string describeMatte(const ModelDescription & /*model*/)
{
    return "an output [1,1,H,W], [1,H,W,1] or [1,H,W] in the input's proportions";
}

} // namespace

extern constexpr Family kMatte = {
    .name = "matte",
    .description = "A mask of the foreground",
    .match = matchMatte,
    .expectation = describeMatte,
    .keys = "output, activation, mask-threshold",
    .finds = Finds::Matte,
    .readsBytes = true,
};

} // namespace onnxinfer::vision
