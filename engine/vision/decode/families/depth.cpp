// Depth or disparity: one channel in the model's own units. PictureDecoder makes a video of it.
#include "engine/vision/decode/families/image.h"
#include "engine/vision/decode/parts/dense_map.h"
#include "engine/vision/decode/parts/detector_clues.h"

namespace onnxinfer::vision {
namespace {

class DepthHead : public Head {
public:
    DepthHead(const ModelDescription &model, const DenseMap &map, Evidence evidence)
        : map_(map), evidence_(evidence), hasPatches_(hasAttention(model)),
          input_(evidence == Evidence::Metadata ? yoloInputSettings(model)
                 : hasPatches_ ? withColours(model, "fit=stretch", kImageNetColours)
                               : "fit=stretch")
    {
    }

    Evidence evidence() const override { return evidence_; }
    std::string inputSettings() const override { return input_; }
    bool isSureOfColours() const override { return evidence_ == Evidence::Metadata; }
    int classCount() const override { return 0; }

    /// As Depth Anything and MiDaS are trained.
    void specialise(Family &family) const override
    {
        family.freeSize =
            hasPatches_ ? "short-side=518 long-side=1036" : "short-side=384 long-side=768";
    }

    std::vector<float> measure(Outputs outputs, const Box &box) override
    {
        const Rect cells = map_.cellsWithin(box);
        depths_.clear();
        for (int row = cells.y; row < cells.y + cells.height; ++row) {
            for (int column = cells.x; column < cells.x + cells.width; ++column) {
                if (const float depth = map_.at(outputs, column, row); std::isfinite(depth))
                    depths_.push_back(depth);
            }
        }
        if (depths_.empty())
            return {};
        const auto median = depths_.begin() + std::ssize(depths_) / 2;
        std::ranges::nth_element(depths_, median);
        return {*median};
    }

private:
    DenseMap map_;
    Evidence evidence_;
    bool hasPatches_;
    std::string input_;
    std::vector<float> depths_; ///< Kept for its memory only.
};

Evidence depthEvidence(const ModelDescription &model, const DenseMap &map)
{
    if (metadataOf(model, "task") == "depth")
        return Evidence::Metadata;
    if (isCalledDepth(model, map.output))
        return Evidence::Names;
    if (!isDeep(model) || map.stride() > 2 || model.outputs.size() > 1 ||
        !isLastMadeBy(model, map.output, {"Relu"}))
        return Evidence::OnlyIfNamed;

    // Every pixel has a depth, while a map of edges or of a crowd's density is mostly 0.
    const auto picture = declaredPicture(model);
    const OutputBehaviour *behaviour = behaviourOf(model, map.output);
    const bool isShown = behaviour && picture && picture->channels() != 1 &&
                         behaviour->decidedShare < 0.5f && std::abs(behaviour->likeness) < 0.5f &&
                         behaviour->values.mean > behaviour->values.deviation;
    return isShown ? Evidence::Graph : Evidence::OnlyIfNamed;
}

std::unique_ptr<Head> matchDepth(const ModelDescription &model)
{
    const auto output = outputOfDepth(model);
    const auto map = output ? denseMapOf(model, *output) : std::nullopt;
    if (!map || map->channels != 1)
        return nullptr;
    return std::make_unique<DepthHead>(model, *map, depthEvidence(model, *map));
}

std::string describeDepth(const ModelDescription & /*model*/)
{
    return "an output [1,1,H,W], [1,H,W,1] or [1,H,W] in the input's proportions";
}

} // namespace

extern constexpr Family kDepth = {
    .name = "depth",
    .description = "Depth, as a grey video and as each earlier object's median",
    .match = matchDepth,
    .expectation = describeDepth,
    .keys = "output",
    .task = Task::Measure,
    .readsBytes = true,
};

} // namespace onnxinfer::vision
