// Embeddings: one vector that stands for the picture, to be compared with others.
#include "engine/vision/decoders/clues.h"
#include "engine/vision/decoders/family.h"

namespace onnxinfer::vision {
namespace {

class EmbeddingHead : public Head {
public:
    EmbeddingHead(int output, Evidence evidence) : output_(output), evidence_(evidence) {}

    Evidence evidence() const override { return evidence_; }
    std::string inputSettings() const override { return "fit=stretch"; }
    int classCount() const override { return 0; }

    Findings summarise(Outputs outputs, const Filter & /*filter*/,
                       std::span<const std::string> /*names*/) override
    {
        Findings findings{.embedding = {outputs[output_].begin(), outputs[output_].end()}};
        std::ranges::replace_if(
            findings.embedding, [](float value) { return !std::isfinite(value); }, 0.0f);
        return findings;
    }

private:
    int output_;
    Evidence evidence_;
};

/// A classifier's output has the same shape, so the model must say more than that.
Evidence embeddingEvidence(const ModelDescription &model, int output)
{
    const Settings &settings = model.profile->settings;
    if (!model.profile->labels.empty() || settings.has("labels") || settings.has("labels-file") ||
        endsInProbabilities(model, output) || isCalled(model, output, {"logit", "class"}))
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
    return isUnitLength || (isRound && isHiddenLayer) ? Evidence::Graph : Evidence::OnlyIfNamed;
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
            best = std::make_unique<EmbeddingHead>(i, evidence);
    }
    return best;
}

std::string describeEmbedding(const ModelDescription & /*model*/)
{
    return "an output [1,length], [length] or [1,length,1,1]";
}

} // namespace

extern constexpr Family kEmbedding = {
    .name = "embedding",
    .description = "A vector to compare with others",
    .match = matchEmbedding,
    .expectation = describeEmbedding,
};

} // namespace onnxinfer::vision
