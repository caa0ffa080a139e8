// Classifiers: one score for each class, as probabilities or as logits.
#include "engine/vision/decoders/family.h"

#include <limits>

namespace onnxinfer::vision {
namespace {

bool areProbabilities(std::span<const float> values)
{
    float sum = 0;
    for (const float value : values) {
        if (!std::isfinite(value))
            continue;
        if (value < 0 || value > 1.001f)
            return false;
        sum += value;
    }
    // A few logits can all fall in 0..1 by chance, but many cannot. Those are independent
    // sigmoids, or a softmax whose small values were quantised away.
    constexpr size_t manyClasses = 16;
    return std::abs(sum - 1) < 0.02f || values.size() == 1 || values.size() >= manyClasses;
}

/// The logarithm of softmax's denominator, over the finite logits.
double logSumExp(std::span<const float> logits)
{
    // A lone logit is a yes or no: it competes with an implied zero.
    const bool lone = logits.size() == 1;
    float peak = lone ? 0 : std::numeric_limits<float>::lowest();
    for (const float logit : logits) {
        if (std::isfinite(logit))
            peak = std::max(peak, logit);
    }
    double sum = lone ? std::exp(-peak) : 0;
    for (const float logit : logits) {
        if (std::isfinite(logit))
            sum += std::exp(logit - peak);
    }
    return peak + std::log(sum);
}

class ClassesHead : public Head {
public:
    explicit ClassesHead(int classCount) : classCount_(classCount) {}

    int classCount() const override { return classCount_; }

    void propose(Outputs outputs, const Filter &filter, std::vector<Candidate> &candidates) override
    {
        const std::span<const float> values = outputs[0];
        const bool logits = !areProbabilities(values);
        const double offset = logits ? logSumExp(values) : 0;
        for (int i = 0; i < classCount_; ++i) {
            const float score = logits ? std::exp(float(values[i] - offset)) : values[i];
            if (filter.accepts(i, score))
                candidates.push_back({i, i, score});
        }
    }

private:
    int classCount_;
};

std::unique_ptr<Head> matchClasses(const ModelDescription &model)
{
    if (model.outputs.size() != 1)
        return nullptr;
    const TensorType &type = model.outputs[0].type;
    const int64_t count = type.count();
    if (count > 0 && (type.shape == Shape{count} || type.shape == Shape{1, count} ||
                      type.shape == Shape{1, count, 1, 1}))
        return std::make_unique<ClassesHead>(int(count));
    return nullptr;
}

std::string describeClasses(const ModelDescription & /*model*/)
{
    return "one output [1,classes], [classes] or [1,classes,1,1]";
}

} // namespace

extern constexpr Family kClasses = {
    .name = "classes",
    .description = "The best classes of a classifier",
    .match = matchClasses,
    .expectation = describeClasses,
    .task = Task::Classify,
    .maxDetections = 5,
};

} // namespace onnxinfer::vision
