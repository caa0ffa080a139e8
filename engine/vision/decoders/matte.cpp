// Mattes and saliency: one channel that says how surely each cell is foreground.
#include "engine/vision/decoders/clues.h"
#include "engine/vision/decoders/dense_map.h"

namespace onnxinfer::vision {
namespace {

class MatteHead : public Head {
public:
    MatteHead(const ModelDescription &model, const DenseMap &map, Evidence evidence)
        : map_(map), evidence_(evidence), asProbability_(maskThreshold(model, 0.5f, false)),
          asLogit_(maskThreshold(model, 0.5f, true))
    {
        if (model.outputs[map.output].type.element == DataType::UInt8)
            threshold_ = asProbability_ * 255;
        else if (const auto activation = statedActivation(model))
            threshold_ = activation == Activation::None ? asProbability_ : asLogit_;
        else if (endsInProbabilities(model, map.output))
            threshold_ = asProbability_;
    }

    Evidence evidence() const override { return evidence_; }
    std::string inputSettings() const override { return "fit=stretch"; }
    int classCount() const override { return 1; }

    Findings summarise(Outputs outputs, const Filter &filter,
                       std::span<const std::string> /*names*/) override
    {
        const float threshold =
            threshold_ ? *threshold_ : (holdsLogits(outputs) ? asLogit_ : asProbability_);
        return {.mask = map_.maskOf(outputs, filter.visible, threshold)};
    }

private:
    /// A matte that was regressed overshoots a little.
    bool holdsLogits(Outputs outputs) const
    {
        return std::ranges::any_of(outputs[map_.output], [](float value) {
            return std::isfinite(value) && std::abs(value - 0.5f) > 1;
        });
    }

    DenseMap map_;
    Evidence evidence_;
    float asProbability_;
    float asLogit_;
    /// Unless only the values can tell.
    std::optional<float> threshold_;
};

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
                          !isCalled(model, maps[0].output, {"depth", "disp"});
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
    .readsBytes = true,
};

} // namespace onnxinfer::vision
