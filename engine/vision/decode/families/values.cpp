// Regressions: an age, a head's angles. The numbers are reported as they are.
#include "engine/vision/decode/family.h"
#include "engine/vision/decode/parts/clues.h"

#include <numeric>

namespace onnxinfer::vision {
namespace {

/// More would swamp every line of the results.
constexpr int64_t kMostValues = 4096;
/// More may well be points, or an embedding.
constexpr int64_t kFewValues = 8;

class ValuesHead : public Head {
public:
    ValuesHead(std::vector<int> outputs, Evidence evidence)
        : outputs_(std::move(outputs)), evidence_(evidence)
    {
    }

    Evidence evidence() const override { return evidence_; }
    std::string inputSettings() const override { return "fit=stretch"; }
    int classCount() const override { return 0; }

    Findings summarise(Outputs outputs, const Filter & /*filter*/,
                       std::span<const std::string> /*names*/) override
    {
        Findings findings;
        for (const int output : outputs_)
            findings.values.insert(findings.values.end(), outputs[output].begin(),
                                   outputs[output].end());
        return findings;
    }

private:
    std::vector<int> outputs_;
    Evidence evidence_;
};

/// Whether nothing suggests that the output has scores of classes.
bool isRegression(const ModelDescription &model, int output)
{
    const int64_t count = model.outputs[output].type.count();
    if (count > kFewValues || endsInProbabilities(model, output) ||
        endsWithAny(model, output, {"ArgMax", "LogSoftmax", "TopK"}))
        return false;
    if (model.outputs[output].name == "age" ||
        isCalled(model, output, {"angle", "yaw", "pitch", "roll", "gaze", "regress"}))
        return true;
    // Logits come straight from a layer, and a lone one is as useful as it is.
    return model.profile->facts.layersOfWeights > 0 &&
           (count == 1 || (!endsInLogits(model, output) &&
                           endsWithAny(model, output, {"Mul", "Div", "Tanh", "ReduceSum"})));
}

std::unique_ptr<Head> matchValues(const ModelDescription &model)
{
    std::vector<int> outputs(model.outputs.size());
    std::iota(outputs.begin(), outputs.end(), 0);
    if (const auto stated = soleOutput(model))
        outputs = {*stated};

    int64_t count = 0;
    for (const int output : outputs) {
        const TensorType &type = model.outputs[output].type;
        if (!isConcrete(type.shape))
            return nullptr;
        count += type.count();
    }
    if (count == 0 || count > kMostValues)
        return nullptr;
    // Several heads of one number each, such as a steering angle and the chance of a collision.
    const auto isOfRegression = [&](int output) { return isRegression(model, output); };
    const bool areSingle = count == std::ssize(outputs);
    const bool isShown =
        count <= kFewValues && (areSingle ? std::ranges::any_of(outputs, isOfRegression)
                                          : std::ranges::all_of(outputs, isOfRegression));
    return std::make_unique<ValuesHead>(std::move(outputs),
                                        isShown ? Evidence::Shapes : Evidence::OnlyIfNamed);
}

std::string describeValues(const ModelDescription & /*model*/)
{
    return "outputs of at most " + std::to_string(kMostValues) + " numbers in all";
}

} // namespace

extern constexpr Family kValues = {
    .name = "values",
    .description = "A regression's numbers, as they are",
    .match = matchValues,
    .expectation = describeValues,
    .keys = "output",
    .task = Task::Classify,
    .readsBytes = true,
    .suitsSound = true,
};

} // namespace onnxinfer::vision
