// Embeddings: one vector that stands for the picture, to be compared with others.
#include "engine/vision/decode/parts/detector_clues.h"

namespace onnxinfer::vision {
namespace {

/// As ArcFace and its successors do.
bool takesAlignedFaces(const ModelDescription &model)
{
    return model.inputHeight == 112 && isDeep(model);
}

/// PyTorch's models of people keep the colours of the backbones that they start from.
std::string embeddingInput(const ModelDescription &model)
{
    const bool takesPeople = isDeep(model) && model.inputHeight == 2 * model.inputWidth &&
                             model.profile->facts.producer == "pytorch";
    return takesPeople ? withColours(model, "fit=stretch", kImageNetColours) : "fit=stretch";
}

class EmbeddingHead : public Head {
public:
    /// The vector is the output's first `length` values.
    EmbeddingHead(const ModelDescription &model, int output, size_t length, Evidence evidence)
        : output_(output), length_(length), evidence_(evidence), input_(embeddingInput(model))
    {
    }

    Evidence evidence() const override { return evidence_; }
    std::string inputSettings() const override { return input_; }
    bool isSureOfColours() const override { return false; }
    int classCount() const override { return 0; }

    Findings summarise(Outputs outputs, const Filter & /*filter*/,
                       std::span<const std::string> /*names*/) override
    {
        const std::span vector = outputs[output_].first(length_);
        // With any number in its place, it would be near to the wrong things.
        if (!std::ranges::all_of(vector, [](float value) { return std::isfinite(value); }))
            return {};
        return {.embedding = {vector.begin(), vector.end()}};
    }

private:
    int output_;
    size_t length_;
    Evidence evidence_;
    std::string input_;
};

/// A classifier's output has the same shape, so the model must say more than that.
Evidence embeddingEvidence(const ModelDescription &model, int output)
{
    if (hasLabels(model) || endsInProbabilities(model, output) ||
        isCalled(model, output, {"logit", "class"}))
        return Evidence::OnlyIfNamed;
    if (isCalled(model, output, {"embed", "descriptor", "pooler", "reid"}))
        return Evidence::Names;

    // Nobody has a round number of classes, and does more to their logits than a softmax.
    const int64_t length = model.outputs[output].type.count();
    const bool isRound = length >= 128 && length % 64 == 0;
    const bool isUnitLength = endsWithAny(model, output, {"LpNormalization", "ReduceL2"});
    const bool isHiddenLayer = endsWithAny(model, output,
                                           {"BatchNormalization", "LayerNormalization", "Sqrt",
                                            "Relu", "PRelu", "Tanh"}) ||
                               isCalled(model, output, {"feat"});
    const bool isOfFaces = isRound && takesAlignedFaces(model);
    return isUnitLength || isOfFaces || (isRound && isHiddenLayer) ? Evidence::Graph
                                                                   : Evidence::OnlyIfNamed;
}

/// A transformer's [1,tokens,width], of which the first stands for the whole picture if there is
/// one beside the patches, or five with DINOv2's registers.
std::unique_ptr<Head> matchTokens(const ModelDescription &model, int output)
{
    const Shape &shape = model.outputs[output].type.shape;
    if (shape.size() != 3 || !isConcrete(shape) || shape[0] != 1 || elementCount(shape) == 0)
        return nullptr;
    const bool hasClassToken = std::ranges::any_of(std::array{8, 14, 16, 32}, [&](int patch) {
        const int64_t others =
            shape[1] - int64_t{model.inputWidth / patch} * (model.inputHeight / patch);
        return others == 1 || others == 2 || others == 5;
    });
    const bool isShown =
        hasClassToken && (hasAttention(model) || isCalled(model, output, {"hidden_state"}));
    return std::make_unique<EmbeddingHead>(model, output, shape[2],
                                           isShown ? Evidence::Graph : Evidence::OnlyIfNamed);
}

std::unique_ptr<Head> matchEmbedding(const ModelDescription &model)
{
    const auto stated = soleOutput(model);
    std::unique_ptr<Head> best;
    for (int i = 0; i < std::ssize(model.outputs); ++i) {
        if (i != stated.value_or(i) || !isVector(model.outputs[i].type.shape))
            continue;
        // Among several outputs, only a name can tell that the others do not matter.
        Evidence evidence = embeddingEvidence(model, i);
        if (!stated && evidence != Evidence::Names)
            evidence = Evidence::OnlyIfNamed;
        if (!best || evidence > best->evidence())
            best =
                std::make_unique<EmbeddingHead>(model, i, model.outputs[i].type.count(), evidence);
    }
    return best || model.outputs.empty() ? std::move(best) : matchTokens(model, stated.value_or(0));
}

std::string describeEmbedding(const ModelDescription & /*model*/)
{
    return "an output [1,length], [length] or [1,length,1,1], or a transformer's [1,tokens,length]";
}

} // namespace

extern constexpr Family kEmbedding = {
    .name = "embedding",
    .description = "A vector to compare with others",
    .match = matchEmbedding,
    .expectation = describeEmbedding,
    .keys = "output",
    .finds = Finds::Nothing,
    .suitsSound = true,
};

} // namespace onnxinfer::vision
